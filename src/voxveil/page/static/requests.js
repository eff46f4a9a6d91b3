// Sends the recording with each request, since the server keeps nothing.

export async function request(step, file, choices, { signal, onProgress }) {
  const job = crypto.randomUUID();
  const form = new Blob([JSON.stringify(choices)]);
  const query = new URLSearchParams({ ending: file.name.match(/\.\w+$/)?.[0] ?? "", form: form.size });
  const poll = setInterval(() => {
    fetch(`progress/${job}`).then((reply) => reply.json()).then(onProgress, () => {});
  }, 400);
  try {
    const reply = await fetch(`${step}/${job}?${query}`, { method: "POST", body: new Blob([form, file]), signal });
    if (!reply.ok) {
      const { detail } = await reply.json().catch(() => ({}));
      throw new Error(typeof detail === "string" ? detail : "Something went wrong, and nothing was made.");
    }
    return unpack(new Uint8Array(await reply.arrayBuffer()));
  } catch (error) {
    if (error instanceof TypeError) throw new Error("voxveil is not running, or the file has changed. Start again.");
    throw error;
  } finally {
    clearInterval(poll);
  }
}

function unpack(bytes) {
  let start = bytes.indexOf(10) + 1;
  const facts = JSON.parse(new TextDecoder().decode(bytes.subarray(0, start)));
  for (const [name, size] of Object.entries(facts.files)) {
    const type = name === "preview" ? "audio/wav" : "application/octet-stream";
    facts.files[name] = URL.createObjectURL(new Blob([bytes.subarray(start, (start += size))], { type }));
  }
  return facts;
}

export function forget(facts) {
  Object.values(facts?.files ?? {}).forEach(URL.revokeObjectURL);
}
