export const completion = (content, finish_reason = "stop") =>
  Response.json({ choices: [{ finish_reason, message: { content } }] });

/** A stand-in for a chat completions server, on loopback. `answer` gets the user's text and the count of requests. */
export function standIn(answer) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const body = await request.json();
      requests.push({
        path: new URL(request.url).pathname,
        authorization: request.headers.get("authorization"),
        body,
      });
      return answer(body.messages.at(-1).content, requests.length);
    },
  });
  return { requests, baseUrl: `${server.url}v1`, [Symbol.dispose]: () => void server.stop(true) };
}
