# This pod has the study's volume and service account, for `kubectl exec`. It exits after an hour.
apiVersion: v1
kind: Pod
metadata:
  name: ztune-shell
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  serviceAccountName: ztune-study
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
  - name: ztune
    image: ZTUNE_IMAGE
    command: [sleep, "3600"]
    workingDir: /study
    securityContext:
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
    volumeMounts:
    - {name: study, mountPath: /study}
  volumes:
  - name: study
    persistentVolumeClaim: {claimName: ztune-study}
