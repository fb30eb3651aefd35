# A StatefulSet gives stable pod names. The folder of tracked keys is only a cache, so an emptyDir is
# enough; a volume claim in its place spares each new pod the restore.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: lakekey
  labels:
    app.kubernetes.io/name: lakekey
spec:
  serviceName: lakekey
  # Pods beyond the number of input partitions stand by.
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: lakekey
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lakekey
    spec:
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: lakekey
      containers:
        - name: lakekey
          image: lakekey
          args: [run, -c, /etc/lakekey/lakekey.toml]
          env:
            - name: LAKEKEY_LOG_FORMAT
              value: json
            - name: XDG_STATE_HOME
              value: /var/lib
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          envFrom:
            # The secret holds KAFKA_USERNAME, KAFKA_PASSWORD, REGISTRY_USERNAME and
            # REGISTRY_PASSWORD.
            - secretRef:
                name: lakekey-credentials
          ports:
            - name: http
              containerPort: 9464
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          # An outage elsewhere fails readiness only, since a restart would not cure it.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 3
            failureThreshold: 6
          # For one worker at a third of its top speed; see Sizing in docs/reference/performance.md. There
          # is no CPU limit, because throttling delays heartbeats and commits.
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/lakekey
              readOnly: true
            - name: state
              mountPath: /var/lib/lakekey
          terminationMessagePolicy: FallbackToLogsOnError
      volumes:
        - name: config
          configMap:
            name: lakekey
        - name: state
          emptyDir: {}
