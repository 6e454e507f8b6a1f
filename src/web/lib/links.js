// Addresses, of the API and of the page's own views.

/**
 * A template tag that encodes each value as one part of a path.
 * @type {(strings: TemplateStringsArray, ...parts: string[]) => string}
 */
export function path(strings, ...parts) {
  return String.raw(strings, ...parts.map(encodeURIComponent));
}

/** @type {(address: string, query?: Query) => string} */
export function withQuery(address, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${address}?${new URLSearchParams(given.map(([name, value]) => [name, `${value}`]))}` : address;
}

export const links = {
  /** @param {Query} [choice] */
  translate: (choice) => withQuery("#/", choice),
  domains: () => "#/domains",
  /** @type {(name: string, query?: Query) => string} */
  domain: (name, query) => withQuery(path`#/domains/${name}`, query),
  /** @param {DomainPair} goal */
  glossary: ({ domain, pair }) => path`#/domains/${domain}/glossary/${pair}`,
  /** @param {string} id */
  job: (id) => path`#/jobs/${id}`,
  /** @param {string} id */
  version: (id) => path`#/versions/${id}`,
};

/** @param {string} hash */
export function parse(hash) {
  const [address, query] = hash.slice(1).split("?");
  return { parts: address.split("/").filter(Boolean).map(decoded), query: new URLSearchParams(query) };
}

/** @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
