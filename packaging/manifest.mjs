// Prints one of the manifests that scripts/package needs, from Cargo.toml.
//
// Usage: node packaging/manifest.mjs npm | npm-binary | mcpb | server
import { readFileSync } from 'node:fs';

/** As Node names them. The release workflow builds each. */
const SYSTEMS = ['linux-x64', 'linux-arm64', 'darwin-x64', 'darwin-arm64', 'win32-x64'];

const crate = readFileSync(new URL('../Cargo.toml', import.meta.url), 'utf8');
const field = (key) => JSON.parse(new RegExp(`^${key} = (.*)`, 'm').exec(crate)[1]);
const [name, version, license, keywords] = ['name', 'version', 'license', 'keywords'].map(field);
// The MCP registry allows 100 characters.
const description = 'Lets an AI agent drive Chromium with Playwright code, which runs in a WebAssembly sandbox';

// The registries check these against the repository that publishes. GitHub Actions sets the variable.
const repository = process.env.GITHUB_REPOSITORY ?? `OWNER/${name}`;
const url = `https://github.com/${repository}`;
const mcpName = `io.github.${repository.split('/')[0]}/${name}`;

const { platform, arch } = process;
const binary = platform === 'win32' ? `${name}.exe` : name;
const npmFields = { version, license, repository: { type: 'git', url: `git+${url}.git` } };
const ALLOW_HOST = 'The only hosts that the browser may reach, such as example.com,*.example.com. Blank means any.';

const manifests = {
  npm: {
    name,
    ...npmFields,
    description,
    keywords,
    mcpName,
    type: 'module',
    bin: { [name]: 'launcher.js' },
    engines: { node: '>=20' },
    optionalDependencies: Object.fromEntries(SYSTEMS.map((system) => [`${name}-${system}`, version])),
  },
  'npm-binary': {
    name: `${name}-${platform}-${arch}`,
    ...npmFields,
    description: `The ${name} binary for ${platform} on ${arch}. Install ${name} instead.`,
    os: [platform],
    cpu: [arch],
    libc: platform === 'linux' ? ['glibc'] : undefined,
    preferUnplugged: true,
  },
  mcpb: {
    manifest_version: '0.3',
    name,
    display_name: 'Wasmwright',
    version,
    description,
    author: { name: 'Wasmwright', url },
    license,
    keywords,
    compatibility: { platforms: [platform] },
    tools: [
      { name: 'code_execute', description: 'Runs Playwright JavaScript against a browser that lasts between calls' },
    ],
    server: {
      type: 'binary',
      entry_point: binary,
      mcp_config: {
        command: `\${__dirname}/${binary}`,
        env: { WASMWRIGHT_ALLOW_HOST: `\${user_config.allow_host}`, WASMWRIGHT_HEADED: `\${user_config.headed}` },
      },
    },
    user_config: {
      allow_host: { type: 'string', title: 'Allowed hosts', description: ALLOW_HOST, default: '' },
      headed: { type: 'boolean', title: 'Show the browser', description: 'Open a window to watch in.', default: false },
    },
  },
  server: {
    $schema: 'https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json',
    name: mcpName,
    title: 'Wasmwright',
    description,
    version,
    repository: { url, source: 'github' },
    packages: Object.entries({ npm: 'npx', pypi: 'uvx' }).map(([registryType, runtimeHint]) => ({
      registryType,
      runtimeHint,
      identifier: name,
      version,
      transport: { type: 'stdio' },
      environmentVariables: [{ name: 'WASMWRIGHT_ALLOW_HOST', description: ALLOW_HOST }],
    })),
  },
};

console.log(JSON.stringify(manifests[process.argv[2]], null, 2));
