apiVersion: apps/v1
kind: Deployment
metadata: {name: cpu}
spec:
  selector:
    matchLabels: {app: cpu}
  template:
    metadata:
      labels: {app: cpu}
    spec:
      containers:
        - name: main
          image: holdout-jobs-cpu
          # A pod sees all its node's cores, so say how many are its own.
          command: [python, -m, worker, cpu, --concurrency=2]
          resources:
            requests: {cpu: "2", memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gpu}
spec:
  replicas: 1
  strategy: {type: Recreate} # a rolling update would wait for a spare GPU
  selector:
    matchLabels: {app: gpu}
  template:
    metadata:
      labels: {app: gpu}
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: main
          image: holdout-jobs-inference
          command: [python, -m, worker, gpu]
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {nvidia.com/gpu: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reduce}
spec:
  replicas: 2
  selector:
    matchLabels: {app: reduce}
  template:
    metadata:
      labels: {app: reduce}
    spec:
      containers:
        - name: main
          image: holdout-jobs-cpu
          command: [python, -m, worker, reduce]
          resources:
            requests: {cpu: 500m, memory: 2Gi}
