#ifdef HAS_CUPTI
#include <cupti.h>

int flushActivities() { return cuptiActivityFlushAll(0); }
#endif
