# Plays one scenario as four slices. It needs, as docs/kubernetes.md shows,
#   the ConfigMap `hotshard`, with scenario.yaml, url and start-at
#   the Secret `hotshard`, with password
apiVersion: batch/v1
kind: Job
metadata:
  name: hotshard
spec:
  completionMode: Indexed
  # Keep these two and SLICES equal: all slices play at once.
  completions: 4
  parallelism: 4
  # A slice cannot rejoin a run, so the first to fail stops them all.
  backoffLimit: 0
  template:
    metadata:
      labels: {app.kubernetes.io/name: hotshard}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: hotshard}
      containers:
        - name: slice
          image: hotshard
          imagePullPolicy: IfNotPresent
          command: [sh, -c]
          args:
            - |
              hotshard run /config/scenario.yaml --url "$URL" --yes --threads 1 --out out \
                --slice "$JOB_COMPLETION_INDEX/$SLICES" --start-at "$START_AT" &
              # Passed on, so that a deleted Job still removes its keys.
              trap 'kill $!; wait $!; exit 130' TERM
              wait $!
              code=$?
              # A missed slo is a result like any other. The verdict is the merged run's.
              case $code in 0 | 1 | 4) ;; *) exit $code ;; esac
              # For collect.sh, which reads the log.
              gzip -c out/result.json | base64 | sed 's/^/result.json.gz /'
          env:
            - {name: SLICES, value: "4"}
            - name: URL
              valueFrom:
                configMapKeyRef: {name: hotshard, key: url}
            - name: START_AT
              valueFrom:
                configMapKeyRef: {name: hotshard, key: start-at}
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: hotshard, key: password}
          # No CPU limit: a generator that is throttled starts its requests late.
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: work, mountPath: /work}
      volumes:
        - name: config
          configMap: {name: hotshard}
        - name: work
          emptyDir: {}
