"""What keepd knows of English, besides stemming."""

MONTHS = "january february march april may june july august september october november december"

STOP_WORDS = """
a about after again all also am an and any anything are aren as at be because been before being both but by
can could couldn d did didn do does doesn doing don during each either for from had hadn has hasn have haven
having he her here hers him his how i if in into is isn it its just ll m many me might much must my no nor
not of off on once only or other our ours out over re s shall she should shouldn so some something such t
than that the their theirs them then there these they this those through to too until up us ve very was wasn
we were weren what when where whether which while who whom whose why will with would wouldn you your yours
"""

# A question asks "why did we choose", and the note says "chose". No stemmer joins these.
IRREGULAR_FORMS = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
child children, choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten,
fall fell fallen, feel felt, find found, fly flew flown, forget forgot forgotten, freeze froze frozen,
get got gotten, give gave given, go went gone, grow grew grown, hang hung, hear heard, hide hid hidden,
hold held, index indices, keep kept, know knew known, lead led, lose lost, make made, mean meant, meet met,
override overrode overridden, overwrite overwrote overwritten, pay paid, person people, rebuild rebuilt,
rewrite rewrote rewritten, run ran, say said, see saw seen, sell sold, send sent, sleep slept,
speak spoke spoken, spend spent, steal stole stolen, stick stuck, take took taken, teach taught, tell told,
think thought, throw threw thrown, understand understood, wake woke woken, win won, write wrote written
"""

# Any request to a coding agent may hold these, so sharing one with a note says little.
EVERYDAY_WORDS = """
add ahead already always another ask back bad best better big bit branch bug call carry case change check
clean code come comment commit continue correct create current day delete different done edit error
everything example explain fail feature few file find fine finish first fix function get give go good great
help hello idea implement instead issue keep know last later less let like line list little long look lot
make maybe mean method more most move name need never new next nice now ok okay old one open part please
problem project put question quick read really remove rename review right run same say see set short show
simple small start step still stop sure take tell test thank thing think time today try two type understand
update use user value want way well without work write wrong yes yet
"""

# A prompt of nothing but these asks for no more than the next step.
FILLER_WORDS = """
a again agreed ahead all alright and are awesome can carry commit continue cool could did do done excellent
fine for from go going good got great hello hey hi is it its just k keep left let lets lgtm look looks me
more next nice now off ok okay on one perfect please pls proceed push rerun resume retry right run so sounds
step still sure task test tests thank thanks that thats the them then these this thx to try up us we were
what whats where with work working works y yeah yep yes you yup
"""
