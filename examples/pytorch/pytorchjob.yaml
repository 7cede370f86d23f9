# Runs train.py on three ranks, with no GPU. The script comes from a ConfigMap:
#   kubectl create configmap spirals --from-file train.py
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: spirals
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template: &pod
        spec:
          containers:
          - name: pytorch
            image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
            command: [python3, /app/train.py]
            args: [--learning-rate, "0.001", --batch-size, "32", --max-epochs, "60"]
            env:
            - {name: OMP_NUM_THREADS, value: "1"}
            resources:
              requests: {cpu: "2", memory: 1Gi}
            volumeMounts:
            - {name: script, mountPath: /app}
          volumes:
          - name: script
            configMap: {name: spirals}
    Worker:
      replicas: 2
      restartPolicy: Never
      template: *pod
