// Calls to the server.

export async function post(path, body) {
  for (;;) {
    const response = await fetch(path, { method: "POST", body });
    if (response.ok) return response;
    if (response.status !== 503) {
      const { detail } = await response.json();
      throw new Error(typeof detail === "string" ? detail : response.statusText);
    }
    await new Promise(resolve => setTimeout(resolve, 1000 * response.headers.get("Retry-After")));
  }
}
