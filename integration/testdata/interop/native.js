// A producer and a consumer on rhea: node native.js PORT VHOST send|take|reject ADDRESS COUNT
//
// Each prints one line for each message, with every section that the producer wrote, field by field and type by type.
const rhea = require('rhea');
const { types } = rhea;
const [port, vhost, action, address, count] = process.argv.slice(2);

// It has no footer, since rhea writes that before the body, which the broker refuses.
function order(n) {
  const created = new Date(1700000000123);
  const bodies = [
    { sku: types.wrap_symbol('mug'), amount: types.wrap_ulong(3), tags: types.wrap_array(['a', 'b'], 0xa1) },
    rhea.message.data_sections([Buffer.from('{"n":'), Buffer.from(`${n}}`)]),
    rhea.message.sequence_section([1, 'two']),
    null,
  ];
  return {
    durable: true, priority: 6, message_id: n % 2 ? types.wrap_ulong(n) : types.wrap_uuid(Buffer.alloc(16, n)),
    correlation_id: types.wrap_binary(Buffer.from('abc')), to: '/somewhere', subject: 'placed', reply_to: 'answers',
    content_type: 'application/json', creation_time: created, absolute_expiry_time: new Date(4e12 + 7),
    group_id: 'g', group_sequence: n, reply_to_group_id: 'r',
    message_annotations: { 'x-tenant': types.wrap_symbol('eu'), 'x-opt-ids': types.wrap_array([1, 2], 0x71) },
    application_properties: {
      z: types.wrap_symbol('symbol'), order: types.wrap_uuid(Buffer.alloc(16, 7)), at: types.wrap_timestamp(created.getTime()),
      raw: types.wrap_binary(Buffer.from('text')), small: types.wrap_byte(-1), letter: types.wrap_char(0xe9), none: null,
    },
    body: bodies[n % bodies.length],
  };
}

// The broker and the replay stamps own these.
const foreign = /^(x-(exchange|routing-key|opt-deaths|(first|last)-death-.*|(delivery|acquired)-count)|(x-opt-)?acemq-.*)$/;

function typed(item) {
  const name = item.type.name.replace(/^Small|(8|32|0)$/g, '').replace('Uint', 'uint').toLowerCase();
  if (!Array.isArray(item.value)) return `${name}:${Buffer.isBuffer(item.value) ? item.value.toString('hex') : item.value?.valueOf()}`;
  const items = item.value.filter((_, i) => name !== 'map' || !foreign.test(item.value[i - (i % 2)].value));
  return `${name}[${items.map(typed).join(' ')}]`;
}

function describe(encoded) {
  const sections = [];
  for (const reader = new types.Reader(encoded); reader.remaining();) {
    const section = reader.read();
    const header = 0x70;
    if (section.descriptor.value === header) section.value = section.value.slice(0, 2); // The rest is for one delivery.
    sections.push(`${section.descriptor.value}=${typed(section)}`);
  }
  return sections.join(' ');
}

const decode = rhea.message.decode;
rhea.message.decode = (encoded) => Object.assign(decode(encoded), { description: describe(encoded) });

const connection = rhea.connect({ host: '127.0.0.1', port, hostname: `vhost:${vhost}`, username: 'guest', password: 'guest', reconnect: false });
let left = Number(count);
if (action === 'send') {
  const sender = connection.open_sender(address);
  sender.once('sendable', () => {
    for (let n = 0; n < count; n++) {
      console.log(describe(rhea.message.encode(order(n))));
      sender.send(order(n));
    }
  });
  sender.on('accepted', () => --left || connection.close());
} else {
  const receiver = connection.open_receiver({ source: address, autoaccept: false });
  receiver.on('message', ({ message, delivery }) => {
    console.log(message.description);
    if (action === 'reject') delivery.reject(); else delivery.accept();
    if (--left === 0) setImmediate(() => receiver.close());
  });
  receiver.on('receiver_close', () => connection.close());
}
