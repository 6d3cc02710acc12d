// Stands in for RDS Proxy: TLS and an IAM token in front, each login's secret behind. It notes what it is sent.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { TLSSocket } from 'node:tls';
import pg from 'pg';

const SSL_REQUEST = 80877103;

function message(type, body) {
  const head = Buffer.from(`${type}\0\0\0\0`);
  head.writeInt32BE(body.length + 4, 1);
  return Buffer.concat([head, Buffer.from(body)]);
}

const ASK_FOR_PASSWORD = message('R', '\0\0\0\x03');
const SIGNED_IN = Buffer.concat([message('R', '\0\0\0\0'), message('Z', 'I')]);
const REFUSED = message('E', 'SFATAL\0C28P01\0MThe IAM authentication failed\0\0');

/** A client's messages, whole. The first has no type. */
async function* messagesOf(socket) {
  let pending = Buffer.alloc(0);
  let lengthAt = 0;
  for await (const chunk of socket) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= lengthAt + 4 && pending.length >= lengthAt + pending.readInt32BE(lengthAt)) {
      const end = lengthAt + pending.readInt32BE(lengthAt);
      yield pending.subarray(0, end);
      pending = pending.subarray(end);
      lengthAt = 1;
    }
  }
}

/** `signIn(login, token)` gives the URL at which the proxy signs in for that login, or nothing. */
export async function startProxy({ certificate, signIn }) {
  const sent = [];
  const tls = { isServer: true, key: readFileSync(certificate.key), cert: readFileSync(certificate.cert) };

  async function serve(plain) {
    const [request] = await once(plain, 'data');
    if (request.readInt32BE(4) !== SSL_REQUEST) return;
    plain.write('S');
    const socket = new TLSSocket(plain, tls);
    const messages = messagesOf(socket);
    const words = (await messages.next()).value.toString('utf8', 8).split('\0');
    const startup = Object.fromEntries(
      words.flatMap((name, at) => (name && at % 2 === 0 ? [[name, words[at + 1]]] : [])),
    );
    socket.write(ASK_FOR_PASSWORD);
    const url = signIn(startup, (await messages.next()).value.subarray(5, -1).toString());
    if (!url) return new Promise((resolve) => socket.end(REFUSED, resolve));

    // The driver signs in, and then gives up its socket.
    const client = new pg.Client(url).on('error', () => plain.destroy());
    await client.connect();
    const server = client.connection.stream.removeAllListeners('data');
    socket.write(SIGNED_IN);
    server.pipe(socket);
    try {
      for await (const bytes of messages) {
        const strings = bytes.toString('utf8', 5).split('\0');
        const sql = { Q: strings[0], P: strings[1] }[String.fromCharCode(bytes[0])];
        sent.push({ login: startup.user, startup, sql, bytes: bytes.length });
        server.write(bytes);
      }
    } finally {
      server.destroy();
    }
  }

  // A function whose connection fails says so itself.
  const server = createServer({ noDelay: true }, (socket) => {
    const hangUp = () => socket.destroy();
    serve(socket.on('error', hangUp)).then(hangUp, hangUp);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: server.address().port, sent, close: () => server.close() };
}
