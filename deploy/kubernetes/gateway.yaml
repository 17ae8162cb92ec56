# A StatefulSet, since a gateway's home folder holds the daily backups.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gateway
spec:
  # No `replicas`, so that applying this leaves what `kubectl scale` set.
  serviceName: gateway
  selector:
    matchLabels:
      app.kubernetes.io/name: memekin
      app.kubernetes.io/component: gateway
  template:
    metadata:
      labels:
        app.kubernetes.io/name: memekin
        app.kubernetes.io/component: gateway
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: gateway
      containers:
        - name: memekin
          image: memekin
          args: [--json-logs, run, --role, gateway]
          envFrom:
            - secretRef: {name: secrets}
          ports:
            - {name: http, containerPort: 8420}
          startupProbe: # an hour, since a start may back up and migrate the data
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 720
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /srv/memekin/memekin.yaml, subPath: memekin.yaml}
            - {name: home, mountPath: /var/lib/memekin}
            - {name: cache, mountPath: /var/cache/memekin}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: settings}
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector:
    app.kubernetes.io/name: memekin
    app.kubernetes.io/component: gateway
  ports:
    - {name: http, port: 8420, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: memekin
      app.kubernetes.io/component: gateway
