/* Wine ends and suspends threads with signals. PoCL's LLVM takes those over when it is first asked to
 * remove a file after a crash, and the process then dies of SIGQUIT as it exits. So this is preloaded
 * in place of llvm::sys::RemoveFileOnSignal, and reports success. */

#include <stdbool.h>

bool _ZN4llvm3sys18RemoveFileOnSignalENS_9StringRefEPNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE(void) {
    return false;
}
