// Requests to Crowdcut's JSON API, as the person who is signed in.

const TIMEOUT_MS = 20_000;

/** A request that failed. `status` is 0 if no reply came; `message` is the server's sentence, if any. */
export class ApiError extends Error {
  constructor(status, { detail = "", code = "" } = {}, retryAfterSeconds = 0) {
    super(detail);
    Object.assign(this, { status, code, retryAfterSeconds });
  }
}

/** Send `body` as JSON by POST, or GET without one. Resolves to the reply's JSON; rejects with an ApiError. */
export async function api(url, body, { method = body === undefined ? "GET" : "POST", signal } = {}) {
  let response;
  try {
    response = await fetch(url, {
      method,
      body: JSON.stringify(body),
      headers: {
        Accept: "application/json",
        "Content-Type": "application/json",
        "X-CSRFToken": document.querySelector("meta[name=csrf-token]").content,
      },
      signal: signal ?? AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.ok) return response.status === 204 ? {} : await response.json();
  } catch (error) {
    throw signal?.aborted ? error : new ApiError(0);
  }
  const problem = await response.json().catch(() => null);
  throw new ApiError(response.status, problem ?? {}, Number(response.headers.get("Retry-After")) || 0);
}
