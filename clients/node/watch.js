// Sends an MPEG-TS, fragmented MP4 or WebM file to Earsight, and prints what it tells.
// Usage: node watch.js FILE [HOST:PORT] [QUESTION]

import { createReadStream } from "node:fs";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";

const [file, address = "127.0.0.1:50051", question] = process.argv.slice(2);

// The client and its messages are generated from the contract as it loads.
const proto = fileURLToPath(new URL("../../protos/earsight/v1/earsight.proto", import.meta.url));
const definition = loader.loadSync(proto, { defaults: true, enums: String, oneofs: true });
const { EarsightService } = grpc.loadPackageDefinition(definition).earsight.v1;
const options = { "grpc.enable_http_proxy": 0 };
const call = new EarsightService(address, grpc.credentials.createInsecure(), options).watch();

call.on("data", (response) => {
  const event = response[response.event];
  if (response.event === "status" || (event.final && !event.retracted)) {
    console.log(`${event.start.toFixed(1)}\t${response.event}\t${event.text ?? event.label}`);
  }
});
call.on("error", (error) => {
  console.error(error.details);
  process.exit(1);
});

call.write({ config: { mode: "MODE_FILE" } });
for await (const container of createReadStream(file)) {
  if (!call.write({ container })) await once(call, "drain");
}
if (question) call.write({ ask: { question } });
call.end();
