dnl Autoconf's macros, in terms of the commands that autoconf.py adds to the shell.
m4_define([_DOCUMENT], [<<_ACEOF
$1
_ACEOF
])
m4_define([_EITHER], [AS_IF([$1], [$2], [$3])])
m4_define([_HEADERS], [_DOCUMENT([m4_default([$1], [AC_INCLUDES_DEFAULT])])])
m4_define([AC_INCLUDES_DEFAULT], [$ac_includes_default])

m4_define([AC_INIT], [__package "$1" "m4_normalize([$2])" "$3"])
m4_define([AC_CONFIG_HEADERS], [__headers m4_normalize([$1])])
m4_define([AC_CONFIG_HEADER], [AC_CONFIG_HEADERS($@)])
m4_define([AM_CONFIG_HEADER], [AC_CONFIG_HEADERS($@)])
m4_define([AC_CONFIG_FILES], [__files m4_normalize([$1])])
m4_define([AC_OUTPUT], [AC_CONFIG_FILES([$1])])
m4_define([AC_SUBST], [m4_ifval([$2], [$1=$2], [:])])
m4_define([AM_CONDITIONAL], [_EITHER([$2], [__conditional $1 1], [__conditional $1])])
m4_define([AC_DEFINE], [__define "$1" <<\_ACEOF
m4_if([$#], [1], [1], [[$2]])
_ACEOF
])
m4_define([AC_DEFINE_UNQUOTED], [__define "$1" _DOCUMENT([m4_if([$#], [1], [1], [$2])])])
m4_define([AH_VERBATIM], [__verbatim <<\_ACEOF
[$2]
_ACEOF
])
m4_define([AH_TOP], [AH_VERBATIM([], [$1])])
m4_define([AH_BOTTOM], [AH_VERBATIM([], [$1])])
m4_define([AC_USE_SYSTEM_EXTENSIONS], [AC_DEFINE([_GNU_SOURCE])])
m4_define([AC_GNU_SOURCE], [AC_USE_SYSTEM_EXTENSIONS])
m4_define([AC_C_BIGENDIAN], [m4_default([$2], [:])])
m4_define([AC_HEADER_STDBOOL], [AC_DEFINE([HAVE__BOOL]) AC_CHECK_HEADERS([stdbool.h])])
m4_define([AC_HEADER_DIRENT], [AC_CHECK_HEADERS([dirent.h])])
m4_define([AC_HEADER_SYS_WAIT], [AC_CHECK_HEADERS([sys/wait.h])])
m4_define([AC_HEADER_TIME], [AC_DEFINE([TIME_WITH_SYS_TIME])])
m4_define([AC_TYPE_SIGNAL], [AC_DEFINE([RETSIGTYPE], [void])])
m4_define([AC_FUNC_ALLOCA], [AC_DEFINE([HAVE_ALLOCA]) AC_CHECK_HEADERS([alloca.h])])
m4_define([AC_FUNC_FORK], [AC_CHECK_FUNCS([fork vfork], [AC_DEFINE([HAVE_WORKING_FORK])])])
m4_define([AC_FUNC_FSEEKO], [AC_CHECK_FUNCS([fseeko])])
m4_define([AC_FUNC_MALLOC], [AC_CHECK_FUNCS([malloc])])
m4_define([AC_FUNC_MMAP], [AC_CHECK_FUNCS([getpagesize mmap])])
m4_define([AC_FUNC_REALLOC], [AC_CHECK_FUNCS([realloc])])
m4_define([AC_FUNC_VPRINTF], [AC_CHECK_FUNCS([vprintf])])
m4_define([AC_REPLACE_FUNCS], [AC_CHECK_FUNCS([$1])])

m4_define([AC_ARG_ENABLE], [_OPTION([enable], AS_TR_SH([$1]), [$3], [$4])])
m4_define([AC_ARG_WITH], [_OPTION([with], AS_TR_SH([$1]), [$3], [$4])])
m4_define([_OPTION], [_EITHER([test -n "${$1_$2+set}"], [$1val=${$1_$2}
$3], [$4])])
m4_define([AC_CACHE_VAL], [$2])
m4_define([AC_CACHE_CHECK], [$3])
m4_define([AS_VAR_PUSHDEF], [m4_define([$1], [ac_var_$1])])
m4_define([AS_VAR_SET], [eval "$1"='$2'])
m4_define([AS_VAR_APPEND], [$1=${$1}$2])
m4_define([AS_VAR_IF], [_EITHER([eval test \"x\$"$1"\" = x"$2"], [$3], [$4])])
m4_define([AS_ECHO], [echo $1])
m4_define([AC_CHECK_PROG], [$1="$3"])
m4_define([AC_PATH_PROG], [$1="$2"])

m4_define([AC_LANG_SOURCE], [$1])
m4_define([AC_LANG_PROGRAM], [$1
int main(void) {
$2
; return 0; }])
m4_define([AC_COMPILE_IFELSE], [_EITHER([__compiles _DOCUMENT([$1])], [$2], [$3])])
m4_define([AC_LINK_IFELSE], [AC_COMPILE_IFELSE($@)])
m4_define([AC_PREPROC_IFELSE], [AC_COMPILE_IFELSE($@)])
m4_define([AC_RUN_IFELSE], [AC_COMPILE_IFELSE($@)])
m4_define([AC_TRY_RUN], [AC_COMPILE_IFELSE([[$1]], [$2], [$3])])
m4_define([AC_TRY_COMPILE], [AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[$1]], [[$2]])], [$3], [$4])])
m4_define([AC_TRY_LINK], [AC_TRY_COMPILE($@)])

dnl _CHECK(kind, item, if found, if not, headers); _EACH also defines a macro for each item.
m4_define([_CHECK], [_EITHER([__check $1 "$2" _HEADERS([$5])], [$3], [$4])])
m4_define([_EACH], [IFS='$6'; ac_items="m4_normalize([$2])"; set -- $ac_items; unset IFS
for ac_item
do
  ac_func=$ac_item ac_header=$ac_item
  _EITHER([__check $1 "$ac_item" define _HEADERS([$5])], [$3], [$4])
done])
m4_define([AC_CHECK_HEADER], [_CHECK([header], [$1], [$2], [$3])])
m4_define([AC_CHECK_HEADERS], [_EACH([header], [$1], [$2], [$3], [], [ ])])
m4_define([AC_CHECK_HEADERS_ONCE], [AC_CHECK_HEADERS([$1])])
m4_define([AC_CHECK_FUNC], [_CHECK([func], [$1], [$2], [$3])])
m4_define([AC_CHECK_FUNCS], [_EACH([func], [$1], [$2], [$3], [], [ ])])
m4_define([AC_CHECK_FUNCS_ONCE], [AC_CHECK_FUNCS([$1])])
m4_define([AC_CHECK_DECL], [_CHECK([have_decl], [$1], [$2], [$3], [$4])])
m4_define([AC_CHECK_DECLS], [_EACH([have_decl], [$1], [$2], [$3], [$4], [,])])
m4_define([AC_CHECK_DECLS_ONCE], [AC_CHECK_DECLS([$1])])
m4_define([AC_CHECK_TYPE], [_CHECK([type], [$1], [m4_if([$#], [2], [], [$2])], [$3], [$4])])
m4_define([AC_CHECK_TYPES], [_EACH([type], [$1], [$2], [$3], [$4], [,])])
m4_define([AC_CHECK_MEMBER], [_CHECK([member], [$1], [$2], [$3], [$4])])
m4_define([AC_CHECK_MEMBERS], [_EACH([member], [$1], [$2], [$3], [$4], [,])])
m4_define([AC_CHECK_SIZEOF], [__sizeof "$1" _HEADERS([$3])])
m4_define([AC_SEARCH_LIBS], [_CHECK([func], [$1], [$3], [$4])])
m4_define([AC_CHECK_LIB], [_EITHER([__library "$1" "$2"],
  [m4_default([$3], [AC_DEFINE_UNQUOTED([AS_TR_CPP([HAVE_LIB$1])])])], [$4])])
m4_define([PKG_CHECK_MODULES], [_EITHER([pkg-config "$2"], [$3], [$4])])
m4_define([PKG_CHECK_EXISTS], [_EITHER([pkg-config "$1"], [$2], [$3])])
