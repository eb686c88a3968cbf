export const completion = (content, finish_reason = "stop") =>
  Response.json({ choices: [{ finish_reason, message: { content } }] });

/** A stand-in for a chat completions server, on loopback. `answer` gets the user's text, the count of requests and the body. */
export function standIn(answer) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const body = await request.json();
      const { pathname, search } = new URL(request.url);
      requests.push({
        path: pathname + search,
        authorization: request.headers.get("authorization"),
        body,
      });
      return answer(body.messages.at(-1).content, requests.length, body);
    },
  });
  return { requests, baseUrl: `${server.url}v1`, [Symbol.dispose]: () => void server.stop(true) };
}
