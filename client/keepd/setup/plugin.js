import { spawn } from "node:child_process";

// The hook gives up by itself after 1.5 s. This is for one that cannot even start.
const PATIENCE_MS = 2000;

// keepd's reply to an event. Whatever goes wrong, it is empty and the host carries on.
function ask(event) {
  return new Promise((resolve, reject) => {
    const input = JSON.stringify(event);
    const hook = spawn("/bin/sh", ["-c", KEEPD.hook], { cwd: "/", stdio: ["pipe", "pipe", "ignore"] });
    const timer = setTimeout(() => {
      hook.kill("SIGKILL");
      hook.stdout.destroy();
      reject();
    }, PATIENCE_MS);
    const chunks = [];
    hook.on("error", reject);
    hook.on("close", () => {
      clearTimeout(timer);
      resolve(Buffer.concat(chunks).toString());
    });
    hook.stdout.on("data", (chunk) => chunks.push(chunk));
    hook.stdin.on("error", () => {});
    hook.stdin.end(input);
  })
    .then((output) => JSON.parse(output) ?? {})
    .catch(() => ({}));
}

// A host may take an exception for a refusal.
function safely(handler) {
  return async (...given) => {
    try {
      return await handler(...given);
    } catch {
      return undefined;
    }
  };
}

function textOf(content) {
  if (!Array.isArray(content)) return content ?? "";
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}
