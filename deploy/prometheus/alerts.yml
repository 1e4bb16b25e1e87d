groups:
  - name: earsight
    rules:
      - alert: EarsightDown
        expr: up{job="earsight"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Earsight is not answering.
      - alert: EarsightCameraDown
        expr: earsight_camera_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Camera {{ $labels.camera }} is down.
      - alert: EarsightCameraFrozen
        expr: earsight_camera_frame_age_seconds > 60 and on (instance, camera) earsight_camera_up == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} is up, and sends no picture.
      - alert: EarsightCameraDeaf
        expr: earsight_camera_sound_age_seconds > 30 and on (instance, camera) earsight_camera_up == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Camera {{ $labels.camera }} is up, and its sound has stopped.
      - alert: EarsightCameraSilent
        expr: earsight_camera_audio_level_dbfs < -90
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The microphone of {{ $labels.camera }} gives only silence.
      - alert: EarsightSoundsLate
        expr: histogram_quantile(0.95, sum by (instance, le) (rate(earsight_lag_seconds_bucket{track="sound"}[5m]))) > 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Sound alerts are over a second late.
      - alert: EarsightCaptionsLate
        expr: histogram_quantile(0.95, sum by (instance, le) (rate(earsight_stage_queue_seconds_bucket{stage="caption"}[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Captions wait over 5 s for the captioner.
      - alert: EarsightRefusing
        expr: sum by (instance) (increase(earsight_calls_total{code="RESOURCE_EXHAUSTED"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Earsight keeps refusing calls for want of room.
      - alert: EarsightVideoPaused
        expr: earsight_paused_streams > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Live streams get only sounds, for want of room.
      - alert: EarsightNotStoring
        expr: earsight_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Cameras' events cannot be stored. The log says why.
      - alert: EarsightFailing
        expr: sum by (instance) (increase(earsight_calls_total{code="INTERNAL"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Calls have failed inside the server.
      - alert: EarsightBundleRefused
        expr: increase(earsight_bundle_reloads_total{result="refused"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A new bundle was refused, and the old one is serving.
      - alert: EarsightCertificateExpiring
        expr: earsight_certificate_expiry_timestamp_seconds - time() < 21 * 86400
        labels: {severity: warning}
        annotations:
          summary: The certificate expires within three weeks.
