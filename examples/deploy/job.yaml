# A Rondo job of four pods. It needs Kubernetes 1.33 or later, an image built
# from the Dockerfile here, and the Secret of the first command:
#
#   openssl rand -hex 32 | kubectl create secret generic elastic --from-file=secret=/dev/stdin
#   kubectl apply -f examples/deploy/job.yaml
#
# Pods find each other as <job>-<index>.<service>. Give the Service, the Job and
# the pods' subdomain one name, or set RONDO_JOIN.
apiVersion: v1
kind: Service
metadata:
  name: elastic
spec:
  clusterIP: None
  # A pod must be found before it can be ready.
  publishNotReadyAddresses: true
  selector:
    batch.kubernetes.io/job-name: elastic
  ports:
    - {name: rondo-tcp, port: 7946, protocol: TCP}
    - {name: rondo-udp, port: 7946, protocol: UDP}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: elastic
spec:
  completionMode: Indexed
  # The job forms only once every founder runs. These two equal RONDO_WORKERS.
  completions: 4
  parallelism: 4
  # Failures count against their own index, and never end the other pods.
  backoffLimitPerIndex: 3
  # A pod that is preempted or drained does not count as one.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - {type: DisruptionTarget, status: "True"}
  template:
    spec:
      subdomain: elastic
      restartPolicy: Never
      # The time from SIGTERM to SIGKILL. A strategy's Preemption.Grace equals it.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      # Losing one node should not silence half the workers.
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              batch.kubernetes.io/job-name: elastic
      containers:
        - name: worker
          image: registry.example.com/elastic:v1
          # On SIGTERM the worker leaves the job cleanly. With status 0 its index
          # could count as complete, and get no replacement.
          args: ["--rounds", "6000", "--term-status", "143"]
          env:
            - name: RONDO_WORKERS
              value: "4"
            # Pods may wait for a node, or for the image.
            - name: RONDO_START_TIMEOUT
              value: 10m
            # A NetworkPolicy or a network plugin may reject connections, as
            # kube-router does. If it cut the open ones too, each side would take
            # the other for dead and go on alone. With this, only a majority does.
            - name: RONDO_MAJORITY
              value: "true"
            - name: RONDO_SECRET
              valueFrom:
                secretKeyRef: {name: elastic, key: secret}
          ports:
            - {containerPort: 7946, protocol: TCP}
            - {containerPort: 7946, protocol: UDP}
          resources:
            requests: {cpu: "1", memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
