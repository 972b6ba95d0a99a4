import { resolve as resolvePath } from "node:path";

// The sessions that this plugin has seen. `host` gives `session(id)` and `show(id, text)`.
class Relay {
  sessions = new Map();

  constructor(host) {
    this.host = host;
  }

  // A subagent is a session of its own, which keepd counts with the one that started it.
  get(id) {
    if (!this.sessions.has(id)) {
      const loading = this.host.session(id).then(async ({ parentID, directory, location, tokens }) => ({
        id,
        conversation: parentID ? (await this.get(parentID)).conversation : id,
        cwd: directory ?? location.directory,
        source: tokens?.input ? "resume" : "startup",
        queue: Promise.resolve(),
      }));
      loading.catch(() => this.sessions.delete(id));
      this.sessions.set(id, loading);
    }
    return this.sessions.get(id);
  }

  // OpenCode does not wait for every handler, so each session's events queue here.
  async inTurn(id, work) {
    const session = await this.get(id);
    return (session.queue = session.queue.then(safely(() => work(session))));
  }

  async send(session, event, fields) {
    const { id, conversation, cwd, agent, model, used, sizes } = session;
    const own = id === conversation ? { model, used, sizes } : { agent_id: id, agent_type: agent };
    const answer = await ask({ event, conversation, cwd, plan_mode: agent === "plan", ...own, ...fields });
    if (answer.notices?.length) await safely(this.host.show)(conversation, answer.notices.join("\n"));
    return answer;
  }

  // The briefing goes into the system prompt, where it changes only at a start and after a compaction.
  async start(session, source) {
    const event = session.id === session.conversation ? "start" : "subagent_start";
    session.started = true;
    session.briefing = (await this.send(session, event, { source })).context;
  }

  prompt(id, prompt, { agent, from_host }) {
    return this.inTurn(id, async (session) => {
      session.agent = agent ?? session.agent;
      if (!session.started) await this.start(session, session.source);
      return id === session.conversation ? this.send(session, "prompt", { prompt, from_host }) : {};
    });
  }

  request(id, fields) {
    return this.inTurn(id, (session) => Object.assign(session, fields, { working: true }).briefing);
  }

  usage(id, { total, input, output, reasoning, cache }) {
    const used = total || input + output + reasoning + cache.read + cache.write;
    return this.inTurn(id, (session) => (session.used = used || session.used));
  }

  // This tells keepd which conversation is about to call it.
  async beforeTool(id, name) {
    if (!name.startsWith("keepd_")) return;
    await this.inTurn(id, (session) => this.send(session, "before_tool", { tool: { name } }));
  }

  // `late` is for a result that has already gone to the model, so that nothing can be added to it.
  tool(id, tool, late = false) {
    const fields = { tool: { ...tool, output: tool.failed || tool.exit ? tool.output : "" }, late };
    return this.inTurn(id, async (session) => (await this.send(session, "tool", fields)).context);
  }

  stop(id, forced) {
    return this.inTurn(id, async (session) => {
      const { working, reply, failed } = session;
      Object.assign(session, { working: false, reply: "", failed: false });
      const event = id === session.conversation ? "stop" : "subagent_stop";
      return working && (await this.send(session, event, { reply, forced: forced || failed })).continue_with;
    });
  }

  note(id, fields) {
    return this.inTurn(id, (session) => Object.assign(session, fields));
  }

  compacting(id) {
    return this.inTurn(id, async (session) => {
      if (id === session.conversation) await this.send(session, "before_compaction");
    });
  }

  compacted(id) {
    return this.inTurn(id, async (session) => {
      Object.assign(session, { used: undefined, reply: "" });
      if (id === session.conversation) await this.start(session, "compact");
    });
  }

  async end() {
    const end = (session) => session.started && session.id === session.conversation && this.send(session, "end");
    await Promise.allSettled([...this.sessions.keys()].map((id) => this.inTurn(id, end)));
  }
}

// Version 1
async function server({ client }) {
  // It loads plugins from both OPENCODE_CONFIG_DIR and the global directory. Only the first copy relays events.
  if ((globalThis[Symbol.for("keepd.plugin")] ??= import.meta.url) !== import.meta.url) return {};
  const headless = process.argv.includes("run"); // it exits at the end of the turn, and shows no toast
  const toast = (message) => client.tui.showToast({ body: { message, variant: "warning", duration: 20000 } });
  const show = async (_, message) => (headless ? console.error(message) : toast(message));
  const relay = new Relay({ session: async (id) => (await client.session.get({ path: { id } })).data, show });
  let compaction;

  const events = {
    "message.updated": ({ info }) =>
      info.role === "assistant" &&
      !info.summary &&
      Promise.all([relay.usage(info.sessionID, info.tokens), relay.note(info.sessionID, { failed: !!info.error })]),
    "message.part.updated": ({ part: { sessionID, tool, state } }) =>
      state?.status === "error" &&
      relay.tool(sessionID, { name: tool, input: state.input, output: state.error, failed: true }, true),
    "session.compacted": ({ sessionID }) => relay.compacted(sessionID),
    "session.idle": async ({ sessionID }) => {
      const text = await relay.stop(sessionID, headless);
      if (!text) return;
      const { agent, selected } = await relay.get(sessionID);
      const parts = [{ type: "text", text, synthetic: true }];
      await client.session.promptAsync({ path: { id: sessionID }, body: { agent, model: selected, parts } });
    },
  };

  const onPrompt = safely(async ({ sessionID }, { message, parts }) => {
    const typed = textOf(parts.filter((part) => !part.synthetic));
    await relay.note(sessionID, { selected: message.model });
    const from_host = parts.every((part) => part.synthetic);
    const answer = await relay.prompt(sessionID, typed || textOf(parts), { agent: message.agent, from_host });
    if (answer.context) {
      const id = `${parts.at(-1).id}k`; // parts are ordered by id
      parts.push({ id, sessionID, messageID: message.id, type: "text", text: answer.context, synthetic: true });
    }
    return answer;
  });

  return {
    config: safely((config) => {
      compaction = config.compaction;
      config.mcp = { keepd: { type: "local", command: KEEPD.mcp }, ...config.mcp };
    }),
    event: safely(({ event }) => events[event.type]?.(event.properties)),
    "chat.message": async (input, output) => {
      const answer = await onPrompt(input, output);
      if (!answer?.block) return;
      // Throwing is the only way to refuse, and OpenCode then shows an error of its own in place of the reason.
      if (headless) show(input.sessionID, answer.reason);
      else setTimeout(safely(() => show(input.sessionID, answer.reason)), 500);
      throw new Error(answer.reason);
    },
    "chat.params": safely(async ({ sessionID, agent, model }) => {
      if (agent !== (await relay.get(sessionID)).agent) return; // a title or a summary, perhaps by another model
      const output_token_max = Number(process.env.OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX);
      const sizes = { version: 1, ...model.limit, compaction, output_token_max };
      await relay.note(sessionID, { model: model.id, sizes });
    }),
    "experimental.chat.system.transform": safely(async ({ sessionID }, { system }) => {
      const briefing = sessionID && (await relay.request(sessionID));
      // Some models take only one system message.
      if (briefing) system.push([system.pop(), briefing].filter(Boolean).join("\n\n"));
    }),
    "experimental.text.complete": safely(({ sessionID }, { text }) => relay.note(sessionID, { reply: text })),
    "experimental.session.compacting": safely(({ sessionID }) => relay.compacting(sessionID)),
    "shell.env": safely(({ sessionID }, { env }) => sessionID && (env.OPENCODE_SESSION_ID = sessionID)),
    "tool.execute.before": safely(({ sessionID, tool }) => relay.beforeTool(sessionID, tool)),
    "tool.execute.after": safely(async ({ sessionID, tool, args }, result) => {
      const call = { name: tool, input: args, output: result.output, exit: result.metadata?.exit };
      const text = await relay.tool(sessionID, call);
      if (text && result.content) result.content.push({ type: "text", text });
      else if (text) result.output += `\n\n${text}`;
    }),
    dispose: () => relay.end(),
  };
}

// Version 2 shows no settings to a plugin, so keepd reads them from these sources.
function getConfigSources() {
  const { env } = process;
  const projectDisabled = env.OPENCODE_CONFIG_PROJECT_DISABLE ?? env.OPENCODE_DISABLE_PROJECT_CONFIG;
  return {
    directory: env.OPENCODE_CONFIG_DIR && resolvePath(env.OPENCODE_CONFIG_DIR),
    file: env.OPENCODE_CONFIG && resolvePath(env.OPENCODE_CONFIG),
    content: env.OPENCODE_CONFIG_CONTENT,
    project_disabled: ["1", "true"].includes(projectDisabled?.toLowerCase()),
  };
}

// Version 2
async function setup(ctx) {
  if (!ctx.session?.hook) return undefined; // version 1 may call this too
  const add = (sessionID, text, fields) => ctx.session.synthetic({ sessionID, text, resume: false, ...fields });
  // The description is all that a plugin can show to the user.
  const noted = "<keepd-note>keepd showed the user a notice.</keepd-note>";
  const show = (id, description) => add(id, noted, { description });
  const relay = new Relay({ session: (sessionID) => ctx.session.get({ sessionID }), show });
  const on = (domain, name, handler) => safely(() => domain.hook(name, safely(handler)))();

  const onPrompt = safely(async ({ sessionID, prompt }) => {
    const { agent } = await ctx.session.get({ sessionID });
    const answer = await relay.prompt(sessionID, prompt.text, { agent });
    if (answer.context) await add(sessionID, answer.context);
    if (answer.block) await safely(show)(sessionID, answer.reason);
    return answer;
  });
  await ctx.session.hook("prompt", async (event) => {
    const answer = await onPrompt(event);
    if (answer?.block) throw new Error(answer.reason);
  });

  await on(ctx.session, "context", async ({ sessionID, agent, model, system }) => {
    const { data } = await ctx.model.list();
    const limit = data.find(({ id, providerID }) => id === model.id && providerID === model.providerID)?.limit;
    const sizes = { version: 2, ...limit, release: ctx.app?.version, config: getConfigSources() };
    const text = await relay.request(sessionID, { agent, model: model.id, sizes });
    if (text) system.push({ type: "text", text });
  });
  await on(ctx.session, "compaction", ({ sessionID }) => relay.compacting(sessionID));
  let hasIdleHook = false;
  const endTurn = async (sessionID) => {
    // The events of the last step may still be on their way.
    const last = (await ctx.session.context({ sessionID })).findLast(({ type }) => type === "assistant");
    if (last?.tokens) await relay.usage(sessionID, last.tokens);
    await relay.note(sessionID, { reply: textOf(last?.content) });
    const text = await relay.stop(sessionID, false);
    if (text) await add(sessionID, text, { resume: true });
  };
  await on(ctx.session, "experimental.idle", ({ sessionID }) => {
    hasIdleHook = true;
    return endTurn(sessionID);
  });
  await on(ctx.tool, "execute.before", ({ sessionID, tool }) => relay.beforeTool(sessionID, tool));
  await on(ctx.tool, "execute.after", async ({ sessionID, tool, input, result, error }) => {
    const output = error?.message ?? result.output?.output;
    const call = { name: tool, input, output, failed: !!error, exit: result?.output?.exit };
    const text = await relay.tool(sessionID, call);
    if (text) await add(sessionID, text);
  });
  await safely(() =>
    ctx.mcp.transform((servers) => {
      if (!servers.get("keepd")) servers.set("keepd", { type: "local", command: KEEPD.mcp, codemode: false });
    }),
  )();

  const events = {
    "session.step.ended": ({ sessionID, tokens }) => relay.usage(sessionID, tokens),
    "session.compaction.ended": ({ sessionID }) => relay.compacted(sessionID),
    // 2.0 and 2.1 accept the idle hook but never call it. Later versions call it before this event.
    "session.execution.succeeded": ({ sessionID }) => hasIdleHook || endTurn(sessionID),
  };
  const stopping = new AbortController();
  safely(async () => {
    for await (const { type, data } of ctx.event.subscribe({ signal: stopping.signal })) {
      // One service runs every project, each with its own copy of the plugin.
      if (relay.sessions.has(data?.sessionID)) safely(() => events[type]?.(data))();
    }
  })();
  return () => {
    stopping.abort();
    return relay.end();
  };
}

export default { id: "keepd", server, setup };
