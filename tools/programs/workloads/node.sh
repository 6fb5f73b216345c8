# shellcheck shell=sh
# JSON, buffers, zlib, a worker and an HTTP exchange
cat >work.js <<'END'
const {Worker} = require('worker_threads'), zlib = require('zlib'), http = require('http');
const gzip = require('util').promisify(zlib.gzip), crypto = require('crypto');
const server = http.createServer(async (request, response) => {
  const rows = Array.from({length: 4000}, (_, i) => ({i, text: request.url.repeat(i % 9)}));
  response.end(await gzip(JSON.stringify(rows)));
}).listen(process.env.PORT, '127.0.0.1', async () => {
  const hash = crypto.createHash('sha256');
  for (let i = 0; i < 60; i++) {
    const reply = await fetch(`http://127.0.0.1:${process.env.PORT}/${i}`);
    hash.update(zlib.gunzipSync(Buffer.from(await reply.arrayBuffer())));
  }
  console.log(hash.digest('hex'));
  server.close();
  server.closeAllConnections();
  new Worker('console.log([...Array(2e5).keys()].map(String).sort().join().length)', {eval: true});
});
END
under node work.js
