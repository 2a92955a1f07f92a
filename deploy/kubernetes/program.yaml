# What every pod of the program has in common.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # FLOWER_PORT=tcp://… would be read as a setting of Flower
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: scratch, emptyDir: {}}
      containers:
        - name: main
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: holdout-jobs}
          env:
            - name: JOBS_BROKER
              value: redis://:$(REDIS_PASSWORD)@redis:6379/0
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
