# Packages are regional, so this follows a group of copies, each with its original's ARN in SourceUri.
EndpointName: risk
Account: "222222222222"
Region: eu-west-1
Models:
  main:
    Track:
      ModelPackageGroupName: arn:aws:sagemaker:eu-west-1:999999999999:model-package-group/risk
    ExecutionRoleArn: arn:aws:iam::222222222222:role/serving
EndpointConfig:
  ProductionVariants:
    - {VariantName: live, ModelName: main, InstanceType: ml.m5.large, InitialInstanceCount: 4}
Policy:
  After:
    - {Stack: staging, EndpointName: risk, SoakSeconds: 3600}
    - {Stack: production-us, EndpointName: risk, SoakSeconds: 14400}
  Window: {Days: [Mon, Tue, Wed, Thu], From: "09:00", Until: "16:00", Timezone: Europe/Paris}
