// A Rascal worker for the interop test. It sends itself three orders when it starts.
const fs = require('fs');
const Rascal = require('rascal');

const config = {
  vhosts: {
    shop: {
      connection: { url: process.env.ACEMQ_URL },
      exchanges: ['shop', 'dead_letters'],
      queues: {
        billing: { options: { arguments: { 'x-dead-letter-exchange': 'dead_letters' } } },
        'orders.dlq': {},
      },
      bindings: ['shop[order.placed] -> billing', 'dead_letters[#] -> orders.dlq'],
      publications: { placed: { exchange: 'shop', routingKey: 'order.placed' } },
      subscriptions: { charge: { queue: 'billing' } },
    },
  },
};

async function main() {
  const broker = await Rascal.BrokerAsPromised.create(Rascal.withDefaultConfig(config));
  const subscription = await broker.subscribe('charge');
  subscription.on('message', (message, { order, currency }, settle) => {
    if (currency !== 'EUR' || fs.existsSync('outage')) {
      const error = Object.assign(new Error(`cannot charge order ${order}`), { code: 'ECHARGE' });
      return settle(error, { strategy: 'republish', immediateNack: true });
    }
    fs.appendFileSync('done', `${order} ${currency} key ${message.fields.routingKey}\n`);
    return settle();
  });
  for (const [order, currency] of [[1, 'EUR'], [2, 'EUR'], [3, 'EURO']]) {
    await broker.publish('placed', { order, currency });
  }
}

main();
