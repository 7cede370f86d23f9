# Both MPIJob APIs. A real cluster has one or the other, as their CRDs have the same name.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mpijobs.kubeflow.org
spec:
  group: kubeflow.org
  scope: Namespaced
  names: {kind: MPIJob, plural: mpijobs, singular: mpijob}
  versions:
  - name: v1
    served: true
    storage: false
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: &anything {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [mpiReplicaSpecs]
            properties:
              slotsPerWorker: {type: integer}
              mainContainer: {type: string}
              cleanPodPolicy: {type: string}
              mpiReplicaSpecs: &replicas
                type: object
                additionalProperties:
                  type: object
                  properties:
                    replicas: {type: integer}
                    restartPolicy: {type: string}
                    template: *anything
              runPolicy: &policy
                type: object
                properties:
                  suspend: {type: boolean, default: false}
                  backoffLimit: {type: integer}
                  activeDeadlineSeconds: {type: integer}
                  cleanPodPolicy: {type: string}
                  ttlSecondsAfterFinished: {type: integer}
                  managedBy: {type: string}
                  schedulingPolicy: *anything
  - name: v2beta1
    served: true
    storage: false
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: *anything
          spec:
            type: object
            required: [mpiReplicaSpecs]
            properties:
              slotsPerWorker: {type: integer}
              runLauncherAsWorker: {type: boolean}
              launcherCreationPolicy: {type: string}
              mpiImplementation: {type: string}
              sshAuthMountPath: {type: string}
              mpiReplicaSpecs: *replicas
              runPolicy: *policy
  # Stored with the fields of either.
  - name: v1alpha1
    served: false
    storage: true
    schema: {openAPIV3Schema: *anything}
