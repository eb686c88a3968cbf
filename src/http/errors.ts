const TITLES = {
  400: "Bad Request",
  401: "Unauthorized",
  403: "Forbidden",
  404: "Not Found",
  405: "Method Not Allowed",
  413: "Content Too Large",
  415: "Unsupported Media Type",
  421: "Misdirected Request",
  429: "Too Many Requests",
  500: "Internal Server Error",
  503: "Service Unavailable",
};

export class HttpError extends Error {
  readonly status: keyof typeof TITLES;
  readonly #headers: Record<string, string>;

  constructor(status: keyof typeof TITLES, reason: string, headers: Record<string, string> = {}) {
    super(reason);
    this.status = status;
    this.#headers = headers;
  }

  toResponse(more?: object): Response {
    return Response.json(
      { error: TITLES[this.status], reason: this.message, ...more },
      { status: this.status, headers: this.#headers },
    );
  }
}
