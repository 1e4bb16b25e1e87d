rule_files: [alerts.yml]

tests:
  - input_series:
      - {series: 'up{job="earsight", instance="a"}', values: 1 0x5}
      - {series: 'up{job="earsight", instance="b"}', values: 1x6}
    interval: 1m
    alert_rule_test:
      - {alertname: EarsightDown, eval_time: 1m}
      - alertname: EarsightDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: earsight, instance: a}
            exp_annotations:
              summary: Earsight is not answering.
  - input_series:
      - {series: 'earsight_camera_up{camera="door"}', values: 1 0x5}
      - {series: 'earsight_camera_up{camera="yard"}', values: 1 0 1 1 0 1}
    interval: 1m
    alert_rule_test:
      - {alertname: EarsightCameraDown, eval_time: 2m}
      - alertname: EarsightCameraDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, camera: door}
            exp_annotations:
              summary: Camera door is down.
  - input_series:
      - {series: 'earsight_camera_frame_age_seconds{camera="door"}', values: 0+60x9}
      - {series: 'earsight_camera_up{camera="door"}', values: 1x9}
      - {series: 'earsight_camera_frame_age_seconds{camera="yard"}', values: 0+60x9}
      - {series: 'earsight_camera_up{camera="yard"}', values: 0x9}
    interval: 1m
    alert_rule_test:
      - {alertname: EarsightCameraFrozen, eval_time: 3m}
      - alertname: EarsightCameraFrozen
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, camera: door}
            exp_annotations:
              summary: Camera door is up, and sends no picture.
  - input_series:
      - {series: 'earsight_camera_audio_level_dbfs{camera="door"}', values: -100x40}
      - {series: 'earsight_camera_audio_level_dbfs{camera="yard"}', values: -65x40}
    interval: 1m
    alert_rule_test:
      - {alertname: EarsightCameraSilent, eval_time: 20m}
      - alertname: EarsightCameraSilent
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, camera: door}
            exp_annotations:
              summary: The microphone of door gives only silence.
  - input_series:
      - {series: 'earsight_lag_seconds_bucket{instance="a", track="sound", le="0.5"}', values: 0x30}
      - {series: 'earsight_lag_seconds_bucket{instance="a", track="sound", le="10"}', values: 0+60x30}
      - {series: 'earsight_lag_seconds_bucket{instance="a", track="sound", le="+Inf"}', values: 0+60x30}
      - {series: 'earsight_lag_seconds_bucket{instance="b", track="sound", le="0.5"}', values: 0+60x30}
      - {series: 'earsight_lag_seconds_bucket{instance="b", track="sound", le="10"}', values: 0+60x30}
      - {series: 'earsight_lag_seconds_bucket{instance="b", track="sound", le="+Inf"}', values: 0+60x30}
    interval: 1m
    alert_rule_test:
      - {alertname: EarsightSoundsLate, eval_time: 4m}
      - alertname: EarsightSoundsLate
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: Sound alerts are over a second late.
  - input_series:
      - {series: 'earsight_stage_queue_seconds_bucket{instance="a", stage="caption", le="0.5"}', values: 0x30}
      - {series: 'earsight_stage_queue_seconds_bucket{instance="a", stage="caption", le="10"}', values: 0+60x30}
      - {series: 'earsight_stage_queue_seconds_bucket{instance="a", stage="caption", le="+Inf"}', values: 0+60x30}
      - {series: 'earsight_stage_queue_seconds_bucket{instance="b", stage="caption", le="0.5"}', values: 0+60x30}
      - {series: 'earsight_stage_queue_seconds_bucket{instance="b", stage="caption", le="10"}', values: 0+60x30}
      - {series: 'earsight_stage_queue_seconds_bucket{instance="b", stage="caption", le="+Inf"}', values: 0+60x30}
    interval: 1m
    alert_rule_test:
      - {alertname: EarsightCaptionsLate, eval_time: 8m}
      - alertname: EarsightCaptionsLate
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Captions wait over 5 s for the captioner.
  - input_series:
      - {series: 'earsight_calls_total{instance="a", code="RESOURCE_EXHAUSTED"}', values: 0+2x20}
      - {series: 'earsight_calls_total{instance="b", code="RESOURCE_EXHAUSTED"}', values: 0 9x20}
    interval: 1m
    alert_rule_test:
      - {alertname: EarsightRefusing, eval_time: 5m}
      - alertname: EarsightRefusing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Earsight keeps refusing calls for want of room.
  - input_series:
      - {series: 'earsight_calls_total{instance="a", code="INTERNAL"}', values: 0 0 0 1 1}
    interval: 1m
    alert_rule_test:
      - {alertname: EarsightFailing, eval_time: 2m}
      - alertname: EarsightFailing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: Calls have failed inside the server.
  - input_series:
      - {series: 'earsight_bundle_reloads_total{result="refused"}', values: 0 0 0 1 1}
      - {series: 'earsight_bundle_reloads_total{result="served"}', values: 0+1x4}
    interval: 1m
    alert_rule_test:
      - {alertname: EarsightBundleRefused, eval_time: 2m}
      - alertname: EarsightBundleRefused
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, result: refused}
            exp_annotations:
              summary: A new bundle was refused, and the old one is serving.
  - input_series:
      - {series: 'earsight_certificate_expiry_timestamp_seconds{use="server"}', values: 1814550x5}
    interval: 1m
    alert_rule_test:
      - {alertname: EarsightCertificateExpiring, eval_time: 2m}
      - alertname: EarsightCertificateExpiring
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, use: server}
            exp_annotations:
              summary: The certificate expires within three weeks.
  - input_series:
      - {series: 'earsight_camera_sound_age_seconds{camera="door"}', values: 0+60x9}
      - {series: 'earsight_camera_up{camera="door"}', values: 1x9}
      - {series: 'earsight_camera_sound_age_seconds{camera="yard"}', values: 0x9}
      - {series: 'earsight_camera_up{camera="yard"}', values: 1x9}
      - {series: earsight_paused_streams, values: 0 2x9}
    interval: 1m
    alert_rule_test:
      - {alertname: EarsightCameraDeaf, eval_time: 1m}
      - alertname: EarsightCameraDeaf
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, camera: door}
            exp_annotations:
              summary: Camera door is up, and its sound has stopped.
      - {alertname: EarsightVideoPaused, eval_time: 3m}
      - alertname: EarsightVideoPaused
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Live streams get only sounds, for want of room.
  - input_series:
      - {series: earsight_store_up, values: 1 1 0x9}
    interval: 1m
    alert_rule_test:
      - {alertname: EarsightNotStoring, eval_time: 1m}
      - alertname: EarsightNotStoring
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Cameras' events cannot be stored. The log says why.
