export default function (pi) {
  const tell = (name, context, fields) => ask(name, context.sessionManager.getSessionId(), context.cwd, fields);
  let briefed;
  pi.on("before_agent_start", ({ prompt }, context) => {
    tell("BeforeAgent", context, { prompt });
    if (briefed === context.sessionManager.getSessionId()) return;
    briefed = context.sessionManager.getSessionId();
    const content = tell("SessionStart", context).hookSpecificOutput?.additionalContext;
    if (content) return { message: { customType: "kata", content, display: false } };
  });
  pi.on("tool_call", ({ toolName, input }, context) => {
    const { reason } = tell("BeforeTool", context, { tool_name: toolName, tool_input: input });
    if (reason) return { block: true, reason };
  });
  pi.on("agent_before_settle", ({ entries }, context) => {
    const { reason } = tell("AfterAgent", context);
    const entry = { type: "custom_message", customType: "kata", content: reason, display: true };
    if (reason) return { entries: [...entries, entry], continue: true };
  });
}
