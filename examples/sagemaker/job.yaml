# Your own job's is what 'aws sagemaker describe-training-job --training-job-name NAME' prints. This
# one copies 64 MiB, and says how long that took; any image with GNU dd will do.
TrainingJobName: copy
RoleArn: arn:aws:iam::111122223333:role/my-training-role
AlgorithmSpecification:
  TrainingImage: 111122223333.dkr.ecr.us-east-1.amazonaws.com/my-image:latest
  TrainingInputMode: File
  ContainerEntrypoint: [dd]
  ContainerArguments: [if=/dev/zero, of=/dev/null, bs=64, count=64M, iflag=count_bytes]
OutputDataConfig:
  S3OutputPath: s3://my-bucket/output
ResourceConfig:
  InstanceType: ml.m5.large
  InstanceCount: 1
  VolumeSizeInGB: 10
StoppingCondition:
  MaxRuntimeInSeconds: 600
