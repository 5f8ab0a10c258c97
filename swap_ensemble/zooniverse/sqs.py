"""Caesar's queue on Amazon SQS."""

import re
from collections.abc import Callable
from urllib.parse import urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from swap_ensemble.zooniverse.session import PlatformError

WAIT_SECONDS = 2


class SqsQueue:
    """A queue, reached at the host and region in its URL, with boto3's usual credentials."""

    def __init__(self, url: str, *, timeout: float) -> None:
        address = urlsplit(url)
        region = re.search(r"[a-z]{2}(-[a-z]+)+-\d+(?=\.)", address.netloc)
        self._url = url
        try:
            self._client = boto3.Session().client(
                "sqs",
                endpoint_url=f"{address.scheme}://{address.netloc}",
                region_name=region[0] if region else "us-east-1",
                config=Config(
                    connect_timeout=timeout,
                    read_timeout=timeout + WAIT_SECONDS,
                    retries={"total_max_attempts": 1},
                ),
            )
        except BotoCoreError as error:
            raise PlatformError(f"SQS: {error}") from None

    def consume(self, save: Callable[[list[bytes]], object]) -> None:
        """Wait briefly for messages, and delete them only after ``save`` has returned."""
        try:
            messages = self._client.receive_message(
                QueueUrl=self._url, MaxNumberOfMessages=10, WaitTimeSeconds=WAIT_SECONDS
            ).get("Messages", [])
            if messages:
                save([message["Body"].encode() for message in messages])
                receipts = [
                    {"Id": str(number), "ReceiptHandle": message["ReceiptHandle"]}
                    for number, message in enumerate(messages)
                ]
                self._client.delete_message_batch(QueueUrl=self._url, Entries=receipts)
        except (BotoCoreError, ClientError) as error:
            raise PlatformError(f"SQS: {error}") from None
