import pytest

from chalicelib.core.resources.sources import Sort, Source


@pytest.mark.parametrize(
    ("image", "of_aws"),
    [
        ("811284229777.dkr.ecr.us-east-1.amazonaws.com/blazingtext:1", True),
        ("522234722520.dkr.ecr.us-east-1.amazonaws.com/forecasting-deepar:1", True),
        ("442386744353.dkr.ecr.us-gov-west-1.amazonaws.com/vllm:0.11", True),
        ("727897471807.dkr.ecr.cn-north-1.amazonaws.com.cn/pytorch-inference:2", True),
        ("111122223333.dkr.ecr.us-east-1.amazonaws.com/pytorch-inference:2", False),
    ],
)
def test_an_image_is_aws_own_by_its_account_alone(image, of_aws):
    assert Source(sort=Sort.IMAGE, address=image).published_by_aws is of_aws
