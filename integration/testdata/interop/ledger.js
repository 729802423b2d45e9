// A stream consumer as RabbitMQ's tutorial for Node has it: it goes on after its stored offset.
//
//   node ledger.js PORT VHOST LAST [stay]
//
// It prints each body, and stores its offset once it has had the body LAST. With stay, it goes on storing that
// offset every second, and does not exit.
const rabbit = require("rabbitmq-stream-js-client");

async function main([port, vhost, last, stay]) {
  const client = await rabbit.connect({ hostname: "127.0.0.1", port: Number(port), username: "guest", password: "guest", vhost });
  const place = { stream: "ledger", reference: "billing" };
  const offset = await client.queryOffset(place).then((stored) => rabbit.Offset.offset(stored + 1n), () => rabbit.Offset.first());
  const declared = client.declareConsumer({ stream: place.stream, consumerRef: place.reference, offset }, async (message) => {
    const body = message.content.toString();
    console.log(body);
    if (body !== last) {
      return;
    }
    const consumer = await declared;
    const store = () => consumer.storeOffset(message.offset);
    await store();
    if (stay) {
      setInterval(store, 1000);
      return;
    }
    while ((await client.queryOffset(place).catch(() => -1n)) !== message.offset);
    process.exit(0);
  });
}

main(process.argv.slice(2));
