apiVersion: apps/v1
kind: Deployment
metadata:
  name: retinaseg
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8000"}
    spec:
      enableServiceLinks: false  # else Kubernetes sets RETINASEG_PORT to the service's URL
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 110  # the pause before stopping, and a request's deadline
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: retinaseg
          image: retinaseg
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: RETINASEG_THREADS  # without a CPU limit, the server would take all of its node's cores
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
            - name: RETINASEG_API_KEY
              valueFrom:
                secretKeyRef: {name: retinaseg, key: api-key, optional: true}
          resources:
            requests: {cpu: "2", memory: 1536Mi}
            limits: {memory: 3Gi}
          startupProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 3
            failureThreshold: 100
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 3
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"]  # until the service has stopped sending requests here
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
