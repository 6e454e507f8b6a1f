/** An error of the API, or with the code `offline`, the lack of an answer. */
export class Problem extends Error {
  /** @param {{code: string, detail: string, dependants?: string[]}} document */
  constructor({ code, detail, dependants = [] }, retrySeconds = 2) {
    super(detail);
    this.code = code;
    this.dependants = dependants;
    this.retrySeconds = retrySeconds;
  }

  static offline() {
    return new Problem({ code: "offline", detail: "Check your connection, and that Parlance is running." });
  }

  /** @param {Response} response */
  static async of(response) {
    const document = await response.json().catch(() => null);
    if (document?.code) return new Problem(document, Number(response.headers.get("Retry-After")) || undefined);
    // Only a proxy in front of the server answers without a problem document.
    const code = response.status >= 502 ? "offline" : "proxy";
    return new Problem({ code, detail: `A proxy answered with the status ${response.status}.` });
  }
}

/** @type {(error: unknown, ...codes: string[]) => error is Problem} */
export function hasCode(error, ...codes) {
  return error instanceof Problem && codes.includes(error.code);
}

/**
 * A handler for `catch` that turns these problems into null.
 * @type {(...codes: string[]) => (error: unknown) => null}
 */
export function nullIf(...codes) {
  return (error) => {
    if (hasCode(error, ...codes)) return null;
    throw error;
  };
}
