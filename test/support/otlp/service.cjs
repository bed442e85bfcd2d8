// An Express service with OpenTelemetry's SDK, which only its environment configures. It tells its parent its port,
// exports at each message, and shuts down when the parent disconnects.
const { metrics, trace } = require('@opentelemetry/api');
const { ExpressInstrumentation } = require('@opentelemetry/instrumentation-express');
const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');
const { NodeSDK } = require('@opentelemetry/sdk-node');

// With AGE_MS, all that happens before the first export seems to have happened that long ago.
const realNow = Date.now;
Date.now = () => realNow() - Number(process.env.AGE_MS ?? 0);

const sdk = new NodeSDK({ instrumentations: [new HttpInstrumentation(), new ExpressInstrumentation()] });
sdk.start();

const orders = metrics.getMeter('shop').createCounter('orders');
const app = require('express')().get(`/${process.env.OTEL_SERVICE_NAME}/:status`, (request, response) => {
  orders.add(1);
  response.sendStatus(Number(request.params.status));
});
const server = app.listen(0, '127.0.0.1', () => process.send(server.address().port));

process.on('message', async () => {
  Date.now = realNow;
  await Promise.all([trace.getTracerProvider().getDelegate().forceFlush(), metrics.getMeterProvider().forceFlush()]);
  process.send('exported');
});
process.on('disconnect', () => server.close(() => sdk.shutdown()).closeAllConnections());
