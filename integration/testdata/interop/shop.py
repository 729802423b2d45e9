"""A Celery worker for the interop test. Run as a script, it sends three tasks."""
import os

from celery import Celery
from celery.exceptions import Reject
from kombu import Exchange, Queue

app = Celery("shop", broker=os.environ["ACEMQ_URL"])
app.conf.task_default_queue = "billing"
app.conf.task_queues = [
    Queue("billing", Exchange("shop"), routing_key="charge",
          queue_arguments={"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "orders.dlq"})
]


@app.task(name="shop.charge", bind=True, acks_late=True)
def charge(self, order, currency):
    if currency != "EUR" or os.path.exists("outage"):
        if self.request.retries < 2:
            raise self.retry(countdown=0)
        raise Reject("cannot charge", requeue=False)
    with open("done", "a") as done:
        print(order, currency, "retries", self.request.retries, file=done)


if __name__ == "__main__":
    charge.delay(1, currency="EUR")
    charge.apply_async([2], {"currency": "EUR"}, compression="gzip")
    charge.apply_async([3], {"currency": "EURO"}, compression="gzip")
