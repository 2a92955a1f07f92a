# docker compose -f compose.yaml -f compose.gpu.yaml up --detach
services:
  gpu:
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
