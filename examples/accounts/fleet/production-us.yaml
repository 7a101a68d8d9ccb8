# The same package, once it has served in staging for an hour, in working hours.
EndpointName: risk
Account: "222222222222"
Region: us-east-1
Models:
  main:
    Track:
      ModelPackageGroupName: arn:aws:sagemaker:us-east-1:999999999999:model-package-group/risk
    ExecutionRoleArn: arn:aws:iam::222222222222:role/serving
EndpointConfig:
  ProductionVariants:
    - {VariantName: live, ModelName: main, InstanceType: ml.m5.large, InitialInstanceCount: 4}
Policy:
  After: {Stack: staging, EndpointName: risk, SoakSeconds: 3600}
  Window: {Days: [Mon, Tue, Wed, Thu], From: "09:00", Until: "16:00", Timezone: America/New_York}
