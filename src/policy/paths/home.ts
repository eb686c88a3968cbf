export const homeFolder = (): string => process.env["HOME"] || process.getBuiltinModule("node:os").homedir();

export const expandHome = (path: string): string => path.replace(/^~(?=\/|$)/, homeFolder);

export const configFolder = (): string => {
  const folder = process.env["XDG_CONFIG_HOME"];
  return folder?.startsWith("/") ? folder : `${homeFolder()}/.config`;
};
