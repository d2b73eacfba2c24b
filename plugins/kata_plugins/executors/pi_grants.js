// An extension for pi, which has no permissions of its own. It refuses edits and commands that were not granted.
import { resolve, sep } from "node:path";

export default function (pi) {
  const grants = JSON.parse(process.env.KATA_PI_GRANTS);

  // Pi usually searches through its shell, which is closed here.
  pi.on("session_start", () => {
    const active = pi.getActiveTools();
    if (active.includes("bash")) pi.setActiveTools([...new Set([...active, "grep", "find", "ls"])]);
  });

  pi.on("tool_call", ({ toolName, input }, context) => {
    if (toolName === "bash" && !new RegExp(grants.commands).test(input.command.trim())) {
      return { block: true, reason: `No permission to run ${input.command}` };
    }
    if (toolName === "write" || toolName === "edit") {
      // Pi drops a leading @, and expands a leading ~ and a file URL.
      const path = input.path.replace(/^@/, "");
      const file = resolve(context.cwd, path);
      // Git's own files and kata's are no part of a folder, though the output folder lies among the latter.
      const isWithin = (folder) => file.startsWith(folder + sep) && !/\/\.(git|kata)(\/|$)/i.test(file.slice(folder.length));
      if (/^(~|file:)/.test(path) || !grants.folders.some(isWithin)) {
        return { block: true, reason: `No permission to edit ${input.path}` };
      }
    }
  });
}
