"""How calls arrive and events leave: gRPC, the page, MQTT and Prometheus."""
