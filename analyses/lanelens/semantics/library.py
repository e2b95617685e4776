"""The functions of the C library, whose behaviour a compiler may know without being told."""

from lanelens.semantics.folding import of_intrinsic
from lanelens.semantics.operations import Operation

_AS_INTRINSIC = """
    sqrt sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 pow floor
    ceil trunc rint nearbyint round roundeven fabs copysign fmin fmax
"""
_MATHS = f"""{_AS_INTRINSIC}
    acosh asinh atanh cbrt erf erfc expm1 fdim fma fmod frexp hypot ilogb ldexp lgamma llrint
    llround log1p logb lrint lround modf nan nextafter nexttoward remainder remquo scalbln scalbn
    sincos tgamma cabs cexp
"""
_OTHERS = """
    memcpy memmove memset memcmp memchr memrchr mempcpy memccpy bcmp bcopy bzero strlen strnlen
    strcmp strncmp strcasecmp strncasecmp strcpy strncpy stpcpy stpncpy strcat strncat strchr
    strrchr strstr strspn strcspn strpbrk strdup strndup strtol strtoll strtoul strtoull strtod
    strtof strerror wcslen atoi atol atoll atof abs labs llabs ffs ffsl ffsll isascii isdigit
    toascii toupper tolower malloc calloc realloc free aligned_alloc posix_memalign memalign
    printf fprintf sprintf snprintf vprintf vfprintf vsprintf vsnprintf puts putchar putc fputc
    fputs fwrite fread fflush fopen fclose fgets fgetc getc getchar scanf fscanf sscanf perror
    rand srand time clock clock_gettime gettimeofday getenv exit _exit abort __assert_fail
    __errno_location __memcpy_chk __memmove_chk __memset_chk __printf_chk __fprintf_chk
    __isoc99_scanf __isoc99_sscanf __isoc23_strtol syscall getpid sleep usleep nanosleep mmap munmap
    _Znwm _Znam _Znwj _Znaj _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm
"""
_SUFFIXES = ("", "f", "l")

FUNCTIONS = frozenset(
    [*(f"@{name}{suffix}" for name in _MATHS.split() for suffix in _SUFFIXES)]
    + [f"@{name}" for name in _OTHERS.split()]
)
"""None of them calls back into the program, as `qsort` does."""
_ALSO_KNOWN = frozenset(
    """
    _IO_getc _IO_putc _Exit access atexit chmod chown clearerr closedir ctermid execl execle execlp
    execv execvP execve execvp execvpe fdopen feof ferror fgetc fgetpos fgets fileno fiprintf
    flockfile fls flsl flsll fmaximum_num fmaximum_numf fmaximum_numl fminimum_num fminimum_numf
    fminimum_numl fork fseek fseeko fsetpos fstat fstatvfs ftell ftello ftrylockfile funlockfile
    getitimer getlogin_r getpwnam gets htonl htons iprintf lchown lstat memset_pattern4
    memset_pattern8 memset_pattern16 mkdir mktime ntohl ntohs open opendir pclose popen pread
    pvalloc pwrite qsort read readlink reallocarray reallocf realpath remove rename rewind rmdir
    setbuf setitimer setvbuf siprintf stat statvfs strcoll strlcat strlcpy strtok strtok_r strtold
    strxfrm system times tmpfile uname ungetc unlink unsetenv utime utimes valloc vfscanf vscanf
    vsscanf write
    """.split()  # noqa: SIM905
)
_RESERVED = ("@__", "@_Zn", "@_Zd", "@_ZGV", '@"??', "@vec_")
_INTRINSICS = {
    f"@{name}{suffix}": "llvm." + {"fmin": "minnum", "fmax": "maxnum"}.get(name, name)
    for name in _AS_INTRINSIC.split()
    for suffix in _SUFFIXES
}


def may_be_known(name: str) -> bool:
    """Whether LLVM may know what the function does, as its `TargetLibraryInfo` lists it."""
    plain = name.removesuffix("_unlocked").removesuffix("64")
    return plain in FUNCTIONS or plain[1:] in _ALSO_KNOWN or name.startswith(_RESERVED)


def operation_of(name: str) -> type[Operation] | None:
    """What a maths function such as `@sinf` computes, beside setting `errno`."""
    return of_intrinsic(_INTRINSICS.get(name, ""))
