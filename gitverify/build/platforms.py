"""The names by which sources and build files refer to operating systems, processors, compilers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

_SYSTEMS = {
    "__linux__": ("Linux", "linux lnx glibc gnu"),
    "__APPLE__": ("Darwin", "darwin apple osx macos macosx mach bsd"),
    "__FreeBSD__": ("FreeBSD", "freebsd bsd"),
    "__OpenBSD__": ("OpenBSD", "openbsd bsd"),
    "__NetBSD__": ("NetBSD", "netbsd bsd"),
    "_WIN32": ("Windows", "win win32 win64 windows winnt mingw mingw32 mingw64"),
}
"""By the compiler's macro: what `uname` says, and the words for it."""
_OTHER_SYSTEMS = (
    "aix amiga amigaos android beos cygwin djgpp dos dragonfly dragonflybsd emscripten fuchsia"
    " haiku hpux hurd ibmi ios iphone irix kfreebsd minix msdos msys mvs netware nonstop os2 os390"
    " os400 osf osf1 pase plan9 qnx qnxnto riscos sco sgi solaris sun sunos symbian tandem tru64"
    " ultrix uwp vms vxworks wasi wince winsock zos"
)
_OTHER_COMPILERS = (
    "armcc borland borlandc ccs codewarrior iar iccarm keil mplab msc msvc mwerks rvds sdcc sunpro"
    " tasking turboc vcbuild watcom watcomc xlc"
)
_PROCESSORS = {
    "x86_64": "x86 amd64 x64 sse sse2",
    "i386": "x86 i386 i486 i586 i686 ix86",
    "aarch64": "aarch64 arm64 arm neon",
    "arm": "arm aarch32 thumb",
    "powerpc64": "powerpc powerpc64 ppc ppc64 altivec",
    "riscv64": "riscv riscv64",
    "riscv32": "riscv riscv32",
    "mips": "mips mips64",
    "s390x": "s390 s390x",
    "loongarch64": "loongarch loongarch64",
    "other": "avr hppa ia64 m68k msp430 sparc sparc64 wasm xtensa",
}
_SYSTEM_WORDS = frozenset(
    " ".join([*(words for _, words in _SYSTEMS.values()), _OTHER_SYSTEMS, _OTHER_COMPILERS]).split()
) - {"gnu"}
_PROCESSOR_WORDS = frozenset(" ".join(_PROCESSORS.values()).split())

_ORDINARY_WORDS = frozenset(
    [
        "arm",
        "bsd",
        "ccs",
        "dos",
        "ios",
        "mach",
        "neon",
        "osf",
        "pase",
        "sco",
        "sse",
        "sse2",
        "sun",
        "tandem",
        "tasking",
        "thumb",
        "win",
    ]
)
"""These name a platform only as a whole folder, file or option, or in a reserved macro."""
_NEGATIONS = frozenset({"no", "not", "disable", "without"})

_SYSTEM_HEADER = re.compile(
    r"(?!sys/(?:acl|apparmor|capability|sdt)\.h|netinet/sctp\.h)"
    r"(?:sys|machine|mach|mach-o|libkern|net|netinet6?|uvm|vm|proto|exec|os|kernel|avr|Core[A-Z]\w+"
    r"|ApplicationServices|CommonCrypto|IOKit|Security|SystemConfiguration|dispatch)/.*"
    r"|(?:win(?:dows|sock2?|base|crypt|def|error|ioctl|nt|ternl|user)|ws2\w+|mswsock|aclapi|conio"
    r"|crtdbg|direct|dos|intrin|intrinsics|io|iphlpapi|process|psapi|sddl|shlobj|sspi|tchar|os2"
    r"|TargetConditionals|Availability\w*|crt_externs|kvm|kstat|port|libperfstat|procinfo|OS"
    r"|vxWorks|descrip|starlet|arm_\w+|altivec|riscv_\w+|[a-z]mmintrin)\.h",
    re.IGNORECASE,
)


def belongs_to_a_system(header: str) -> bool:
    """Whether an operating system or a compiler supplies this header, so that no package can."""
    return _SYSTEM_HEADER.fullmatch(header) is not None


@lru_cache(maxsize=4096)
def words_in(name: str) -> frozenset[str]:
    """Those of a path, a macro or an option."""
    name = name.lower().replace("x86_64", "amd64")
    found = frozenset(re.findall(r"[a-z][a-z\d]*", name))
    if found & _NEGATIONS:
        return frozenset()
    doubtful = _ORDINARY_WORDS.difference(re.split(r"[/. =]", name))
    return found if name.startswith("_") else found - doubtful


class Host(NamedTuple):
    """What the compiler builds for."""

    system: str
    """As `uname` spells it. Empty for bare metal."""
    machine: str
    words: frozenset[str]

    @staticmethod
    def of(macros: Mapping[str, str], machine: str) -> Host:
        system, words = next((v for macro, v in _SYSTEMS.items() if macro in macros), ("", ""))
        family = "unix posix" if system not in ("", "Windows") else ""
        family += " gnuc" * ("__GNUC__" in macros)
        own = f"{words} {family} {_PROCESSORS.get(machine, '')}"
        return Host(system, machine, frozenset(own.split()))

    @property
    def triple(self) -> str:
        system = {"Linux": "linux-gnu", "": "elf"}.get(self.system, self.system.lower())
        return f"{self.machine}-{'apple' if self.system == 'Darwin' else 'pc'}-{system}"

    def is_named_in(self, name: str) -> bool:
        return not self.words.isdisjoint(words_in(name))

    def is_alien(self, name: str) -> bool:
        """Whether the name speaks of other systems or compilers, and not of this one."""
        named = words_in(name) & _SYSTEM_WORDS
        return bool(named) and self.words.isdisjoint(named)

    def excludes(self, name: str) -> bool:
        """Like `is_alien`, and for processors too."""
        named = words_in(name) & _PROCESSOR_WORDS
        return self.is_alien(name) or (bool(named) and self.words.isdisjoint(named))
