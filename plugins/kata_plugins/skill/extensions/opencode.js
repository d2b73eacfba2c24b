export const Kata = async ({ client, directory }) => {
  const briefings = new Map();
  const cutShort = new Set();
  return {
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!briefings.has(sessionID)) {
        briefings.set(sessionID, ask("SessionStart", sessionID, directory).hookSpecificOutput?.additionalContext);
      }
      if (briefings.get(sessionID)) output.system.push(briefings.get(sessionID));
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      cutShort.delete(sessionID);
      ask("BeforeAgent", sessionID, directory, { prompt: parts.map((part) => part.text).join("\n") });
    },
    "tool.execute.before": async ({ sessionID, tool }, { args }) => {
      const { reason } = ask("BeforeTool", sessionID, directory, { tool_name: tool, tool_input: args });
      if (reason) throw new Error(reason);
    },
    // No hook can refuse a stop, so an idle session is prompted again, unless it failed or a person interrupted it.
    event: async ({ event }) => {
      const id = event.properties?.sessionID;
      if (event.type === "session.error") cutShort.add(id);
      if (event.type !== "session.idle" || cutShort.has(id)) return;
      const { reason } = ask("AfterAgent", id, directory);
      if (reason) await client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text: reason }] } });
    },
  };
};
