# Terraform owns the model, the config, the endpoint and its scaling. sagekeeper makes the one call that
# Terraform cannot: the move to a new config. docs/terraform.md explains it.

terraform {
  required_version = ">= 1.4"
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "execution_role_arn" { type = string }
variable "image" { type = string }
variable "model_data_url" { type = string }
variable "instance_type" { default = "ml.m5.large" }

# With no fixed names, a new model and a new config can exist beside the ones that serve.
resource "aws_sagemaker_model" "this" {
  execution_role_arn = var.execution_role_arn
  primary_container {
    image          = var.image
    model_data_url = var.model_data_url
  }
  lifecycle { create_before_destroy = true }
}

resource "aws_sagemaker_endpoint_configuration" "this" {
  name_prefix = "pricing-"
  production_variants {
    variant_name           = "a"
    model_name             = aws_sagemaker_model.this.name
    instance_type          = var.instance_type
    initial_instance_count = 1
    initial_variant_weight = 1
  }
  lifecycle { create_before_destroy = true }
}

resource "aws_sagemaker_endpoint" "this" {
  name                 = "pricing"
  endpoint_config_name = aws_sagemaker_endpoint_configuration.this.name
  lifecycle { ignore_changes = [endpoint_config_name] }
}

resource "aws_appautoscaling_target" "this" {
  service_namespace  = "sagemaker"
  resource_id        = "endpoint/${aws_sagemaker_endpoint.this.name}/variant/a"
  scalable_dimension = "sagemaker:variant:DesiredInstanceCount"
  min_capacity       = 1
  max_capacity       = 8
}

resource "aws_appautoscaling_policy" "this" {
  name               = "load"
  policy_type        = "TargetTrackingScaling"
  service_namespace  = aws_appautoscaling_target.this.service_namespace
  resource_id        = aws_appautoscaling_target.this.resource_id
  scalable_dimension = aws_appautoscaling_target.this.scalable_dimension
  target_tracking_scaling_policy_configuration {
    target_value = 100
    predefined_metric_specification {
      predefined_metric_type = "SageMakerVariantInvocationsPerInstance"
    }
  }
}

# The apply waits for this and fails with it. The old config and model are deleted only once it has succeeded.
resource "terraform_data" "rollout" {
  triggers_replace = [aws_sagemaker_endpoint_configuration.this.name, filesha256("${path.module}/pricing.yaml")]
  depends_on       = [aws_appautoscaling_policy.this]

  provisioner "local-exec" {
    working_dir = path.module
    command     = "sagekeeper apply pricing.yaml --yes --no-wait && sagekeeper rollout ${aws_sagemaker_endpoint.this.name} --config ${aws_sagemaker_endpoint_configuration.this.name} --retry"
  }
}
