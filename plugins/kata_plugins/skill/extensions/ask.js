// Written by `kata skill install --hooks`, which overwrites it. `kata skill remove-hooks` deletes it.
import { execFileSync } from "node:child_process";

function ask(hook_event_name, session_id, cwd, fields) {
  try {
    const input = JSON.stringify({ hook_event_name, session_id, cwd, ...fields });
    return JSON.parse(execFileSync("kata-hook", { input, stdio: "pipe", timeout: 30000 }).toString());
  } catch {
    return {}; // A missing or broken kata must not stop the agent.
  }
}

