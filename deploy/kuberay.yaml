# Needs the KubeRay operator, an image built with EXTRAS=,ray, and a secret:
#   kubectl create secret generic earsight --from-file=earsight.toml --from-file=earsight.crt --from-file=earsight.key
# earsight.toml must have `threads = 2`, and a [ray] table.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: earsight
spec:
  rayVersion: "2.61.0"
  enableInTreeAutoscaling: true
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      metadata:
        labels: {app: earsight-front}
      spec:
        # A Ray driver finds its node by looking for the raylet among the processes that it can see.
        shareProcessNamespace: true
        securityContext: &unprivileged {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
        containers:
          - name: ray-head
            image: &image earsight:latest
            imagePullPolicy: IfNotPresent
            resources: {limits: {cpu: "1", memory: 3Gi}}
            volumeMounts: [&ray {name: ray, mountPath: /tmp/ray}]
          # The front end is a Ray driver, and so lives beside a node. There is one.
          - name: front
            image: *image
            imagePullPolicy: IfNotPresent
            resources: {limits: {cpu: "1", memory: 1Gi}}
            ports:
              - {name: grpc, containerPort: 50051}
              - {name: page, containerPort: 8464}
              - {name: scrape, containerPort: 9464}
            readinessProbe:
              exec: {command: [earsight, health, --config, earsight.toml]}
              timeoutSeconds: 8
            volumeMounts:
              - *ray
              - {name: config, mountPath: /etc/earsight, readOnly: true}
              - {name: store, mountPath: /var/lib/earsight}
        volumes:
          - {name: ray, emptyDir: {}}
          - {name: config, secret: {secretName: earsight, defaultMode: 0440}}
          - {name: store, persistentVolumeClaim: {claimName: earsight-store}}
  workerGroupSpecs:
    - groupName: replicas
      replicas: 2
      minReplicas: 2
      maxReplicas: 8
      rayStartParams: {}
      template:
        spec:
          securityContext: *unprivileged
          containers:
            - name: ray-worker
              image: *image
              imagePullPolicy: IfNotPresent
              # For CUDA, use the cuda image, add `nvidia.com/gpu: 1`, and set `gpus` under [ray].
              resources: {limits: {cpu: "2", memory: 4Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: earsight
spec:
  selector: {app: earsight-front}
  ports:
    - {name: grpc, port: 50051}
    - {name: page, port: 8464}
    - {name: scrape, port: 9464}
---
# For the cameras' stored events. SQLite needs a disk of its own, and not a network file system.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: earsight-store
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 6Gi}}
---
# Ray's own ports take any caller's code. Only the cluster's pods may reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: earsight
spec:
  podSelector: &cluster
    matchLabels: {ray.io/cluster: earsight}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: *cluster}]
    - ports: [{port: 50051}, {port: 8464}, {port: 9464}]
