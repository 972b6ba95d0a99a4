export default function (pi) {
  let untold = []; // context that the model has yet to be given
  let reply = "";

  const message = (content) => ({ customType: "keepd", content, display: false });
  const told = () => message(untold.splice(0).join("\n"));
  const on = (name, handler) => pi.on(name, safely(handler));
  const show = (ctx, text, level) => (ctx.hasUI ? ctx.ui.notify(text, level) : console.error(text));

  async function send(ctx, event, fields) {
    const { sessionManager, model } = ctx;
    const answer = await ask({
      event,
      conversation: sessionManager.getSessionId(),
      transcript: sessionManager.getSessionFile(),
      cwd: ctx.cwd,
      model: model?.id,
      used: ctx.getContextUsage()?.tokens,
      sizes: { window: model?.contextWindow, provider: model?.provider, compaction: pi.getSettings?.().compaction },
      ...fields,
    });
    if (answer.context) untold.push(answer.context);
    if (answer.notices?.length) show(ctx, answer.notices.join("\n"), "info");
    return answer;
  }

  on("session_start", async ({ reason }, ctx) => {
    const continued = ctx.sessionManager.getEntries().some((entry) => entry.type === "message");
    const source = { new: "clear", fork: "fork" }[reason] ?? (continued ? "resume" : "startup");
    untold = [];
    await send(ctx, "start", { source });
  });

  on("input", async ({ text, source, streamingBehavior }, ctx) => {
    const answer = await send(ctx, "prompt", { prompt: text, from_host: source === "extension" });
    if (!streamingBehavior) reply = "";
    if (!answer.block) return undefined;
    show(ctx, answer.reason, "warning");
    return { action: "handled" };
  });

  on("before_agent_start", () => (untold.length ? { message: told() } : undefined));

  // After a compaction in the middle of a turn, the next request leaves before anything can be stored.
  on("context", ({ messages }) => {
    const added = { role: "custom", timestamp: Date.now(), ...message(untold.join("\n")) };
    return untold.length ? { messages: [...messages, added] } : undefined;
  });

  // This tells keepd which conversation is about to call it.
  on("tool_call", async ({ toolName }, ctx) => {
    if (toolName.startsWith("mcp__keepd__")) await send(ctx, "before_tool", { tool: { name: toolName } });
  });

  on("tool_result", async ({ toolName, input, content, isError }, ctx) => {
    const tool = { name: toolName, input, failed: isError, output: isError ? textOf(content) : "" };
    await send(ctx, "tool", { tool });
  });

  on("turn_end", ({ message: said, entries }) => {
    reply = textOf(said.content) || reply;
    return untold.length && entries ? { entries: [...entries, { type: "custom_message", ...told() }] } : undefined;
  });

  on("agent_before_settle", async ({ entries, outcome }, ctx) => {
    const { continue_with } = await send(ctx, "stop", { reply, forced: outcome !== "completed" });
    if (!continue_with) return undefined;
    untold.push(continue_with);
    return { entries: [...entries, { type: "custom_message", ...told() }], continue: true };
  });

  on("session_before_compact", async ({ reason }, ctx) => {
    await send(ctx, "before_compaction", { automatic: ["threshold", "overflow"].includes(reason) });
  });

  on("session_compact", async (_, ctx) => {
    untold = [];
    await send(ctx, "start", { source: "compact" });
  });

  on("session_shutdown", async ({ reason }, ctx) => {
    await send(ctx, "end", { source: reason === "new" ? "clear" : reason });
  });
}
