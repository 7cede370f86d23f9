# Runs a study from inside the cluster, in the namespace of the job that it tunes.
# The spec comes from the ConfigMap ztune-study; see README.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ztune-study
---
# A study of a PyTorchJob needs these rules. `ztune check` prints the rules for your own spec.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ztune-study
rules:
- {apiGroups: [kubeflow.org], resources: [pytorchjobs], verbs: [create, get, list, watch, delete]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ztune-study
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ztune-study}
subjects:
- {kind: ServiceAccount, name: ztune-study}
---
# This volume holds study.db and outputs/, so that a new pod continues where the last one stopped.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ztune-study
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ztune-study
spec:
  backoffLimit: 10   # retries after the study pauses (exit code 4) or is killed
  podFailurePolicy:
    rules:
    - action: Ignore   # a drained or lost node does not count as a retry
      onPodConditions:
      - {type: DisruptionTarget, status: "True"}
    - action: FailJob   # a retry cannot help if no trial succeeded or the input is bad
      onExitCodes: {containerName: ztune, operator: In, values: [1, 2]}
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: ztune-study
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: ztune
        image: ZTUNE_IMAGE
        command: [ztune, run, /spec/spec.yaml]
        workingDir: /study
        resources:
          requests: {cpu: 100m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: spec, mountPath: /spec}
        - {name: study, mountPath: /study}
      volumes:
      - name: spec
        configMap: {name: ztune-study}
      - name: study
        persistentVolumeClaim: {claimName: ztune-study}
