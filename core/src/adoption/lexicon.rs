//! The trigger's words.

/// In lower case, between blanks.
pub struct Lexicon(&'static str);

impl Lexicon {
    /// Also finds a plain plural.
    pub fn has(&self, word: &str) -> bool {
        let is_it = |known: &str| {
            let is_plural = |rest| rest == "s" || rest == "es" && known.ends_with(['s', 'x', 'h']);
            word.strip_prefix(known).is_some_and(|rest| rest.is_empty() || known.len() > 2 && is_plural(rest))
                || word.strip_suffix("ies").is_some_and(|stem| known.strip_suffix('y') == Some(stem))
        };
        self.0.split(' ').any(is_it)
    }
}

pub const ACTIONS: Lexicon = Lexicon(
    "adapt add adjust agrega ajoute allow analyse analyze append apply arregla audit avoid batch behebe \
     break build bump cache call catch change check clarify clean combine compare compute configure \
     consolidate convert copy correct corrige corrija cover create debug decouple deduplicate define \
     delete deprecate describe diagnose disable document drop edit emit enable encapsulate enforce ensure \
     erkläre escape examine explain explica explique export expose extend extract fetch figure fill \
     filter find finish fix flatten format generalize generate get give guard handle harden help hide \
     hook identify ignore implement import improve include increase initialize inline insert inspect \
     instrument integrate introduce investigate isolate keep limit lint list load locate log look lower \
     make mark memoize mend merge migrate mock modernize modify move normalize open optimise optimize \
     outline parallelize parse pass patch persist pin port prevent print profile propagate pull put raise \
     read rebuild redesign reduce refactor register remove rename render reorder reorganize repair \
     replace report reproduce resolve restore restrict restructure retry return reuse revert review \
     rework rewrite run sanitize save scaffold scan search send serialize set show simplify skip sort \
     speed split stop store strip stub summarise summarize support swap switch take teach tell test throw \
     tidy tighten trace track translate trim troubleshoot tune turn tweak unify update upgrade use \
     validate verify walk wire wrap write добавь исправь объясни",
);

/// An action is a verb that starts a clause, or follows one of these. The empty word is a clause's end.
pub const BEFORE_ACTION: Lexicon =
    Lexicon(" * - also and can just let's lets me must now please pls should then to you");

pub const QUESTIONS: Lexicon =
    Lexicon("are can could did do does how is should what what's when where where's which who why would");

pub const FAULTS: Lexicon = Lexicon(
    "breaks broken bug can't cannot crash crashes crashing doesn't error exception fail failed failing \
     fails hangs i'd incorrect incorrectly isn't leak missing need panicked panics regression segfault \
     slow stuck throws traceback want won't wrong wrongly",
);

pub const THANKS: Lexicon = Lexicon("anymore fixed gone thank thanks");

/// Words that seldom mean anything but code.
pub const CODE: Lexicon = Lexicon(
    "admin api app args async auth authentication backend bottleneck callback caller changelog ci cli \
     codebase commit compile compiler component config constructor controller crate cron csv daemon \
     database deadlock debug decorator dependencies dependency deprecated deserializer dialog docker \
     docstring dropdown e2e endpoint enum exception fixture flaky frontend getter graphql grpc handler \
     http implementation iterator json jwt keybinding lexer lint linter localstorage logger logging login \
     lookup metadata middleware migration modal module monorepo mutex navbar null oauth orm pagination \
     parser payload plugin props reducer refactor refactoring regex renderer repo repository resolver rpc \
     runner runtime scheduler schema sdk serialization serializer sidebar signup socket sql sqlite stderr \
     stdin stdout struct subcommand timeout todo tokenizer tooltip typo ui unittest url utility \
     validation validator webhook websocket widget wrapper yaml",
);

pub const MAYBE_CODE: Lexicon = Lexicon(
    "adapter algorithm application array assertion branch buffer bug build bump button cache call called \
     case checkout class client code column command compute configuration configured connection constant \
     cookie coverage crash data default defined delete deploy deployment directory docs download \
     duplicate email environment error event export factory failing feature field file filter fix flag \
     folder footer form format function generator handling header helper hook implement implemented \
     import index indexing input integration interface job layer layout leak library limit limiting \
     listener loader lock log logic manager memory message method migrate mock mode model notification \
     optimize option output package page parameter parse pass passing password path payment permission \
     pipeline policy pool port profile project provider public query queue race regression release remove \
     rename render replace request response result retry revert route router script search server service \
     session setting signature sort sorted state storage store stream string suite sync table template \
     test thread timer timestamp token type unit unused upgrade upload user validate value variable \
     version view warning worker workflow",
);

/// Those of [`MAYBE_CODE`] that lean towards code. The others alone prove nothing, however many.
pub const LIKELY_CODE: Lexicon = Lexicon(
    "bug build cache called class client code configured crash defined failing flag function handling \
     helper implement implemented import index indexing loader logic method parse query render retry \
     script server suite test thread validate variable worker",
);

/// One of these is enough after a word of [`POINTERS`].
pub const PARTS: Lexicon = Lexicon(
    "app application bug build class code component crate error file function method module package \
     project query script service test",
);

pub const POINTERS: Lexicon = Lexicon("current exact our these this");

/// With one of these, weak signs of code are taken in their everyday sense.
pub const EVERYDAY: Lexicon = Lexicon(
    "airline animal bank biology blood budget car chemistry college course diet dinner doctor essay exam \
     family grammar gym homework hotel house idea insurance interview kid kitchen lesson loan math \
     meeting money movie paragraph passport phone physics recipe resume salary school sentence shop \
     student teacher travel trip visa wedding",
);

pub const SCOPES: Lexicon = Lexicon("current exact existing our these this");

pub const DEFINITE: Lexicon = Lexicon("all current every exact existing our the these this which");

pub const OURS: Lexicon = Lexicon("codebase our repo");

pub const HERE: Lexicon = Lexicon("here we");

pub const WHERE: Lexicon = Lexicon("locate where where's which");

pub const WITHIN: Lexicon = Lexicon("about does in is of than vs with");

pub const MAKING: Lexicon = Lexicon("compose craft create draft generate give invent make sing tell write");

pub const CREATIVE: Lexicon = Lexicon(
    "ballad blog essay fable fanfic haiku joke letter limerick lyric monologue novel ode poem poetry post \
     pun rap riddle screenplay slogan song sonnet speech story tale toast tweet verse",
);

pub const EXTENSIONS: Lexicon = Lexicon(
    "bash c cc cfg cjs cpp cs css dart ex exs go gradle graphql h hpp hs html ini java js json jsx kt \
     lock lua md mjs php proto py rb rs rst scala scss sh sql svelte swift tf toml ts tsx vue xml yaml \
     yml zig",
);

pub const FILES: Lexicon =
    Lexicon(".gitignore cmakelists.txt dockerfile gemfile go.mod justfile makefile readme requirements.txt");

pub const FOLDERS: Lexicon = Lexicon(
    ".github api app apps bin cmd components config core crates docs internal lib modules packages pkg \
     scripts services src test tests utils",
);

pub const TECHNOLOGIES: Lexicon = Lexicon(
    "angular bash c c# c++ chart.js css d3.js django docker express.js flask git go golang graphql \
     haskell html java javascript kotlin kubernetes linux mongodb mysql nest.js next.js node node.js \
     numpy nuxt.js pandas php postgres postgresql python pytorch rails react react.js ruby rust spring \
     sql swift tensorflow three.js typescript vue vue.js",
);

pub const PRODUCTS: Lexicon = Lexicon(
    "airpods bigquery camelcase chatgpt deepmind devops doordash fedex github gitlab linkedin macbook \
     macos mastercard onedrive openai pascalcase paypal playstation powerpoint powershell snake_case \
     spacex tiktok wechat whatsapp wordpress youtube",
);

pub const UNSPACED_ACTIONS: &[&str] =
    &["修复", "修改", "添加", "实现", "重构", "解释", "删除", "修正", "追加", "実装", "説明", "수정", "추가"];

pub const GENERAL_PHRASES: &[&str] = &[
    " best practice",
    " best way ",
    " who invented ",
    " pros and cons ",
    " history of ",
    " difference between ",
    " how do i ",
    " how should i ",
    " in general ",
    " stand for ",
    " what a ",
    " what an ",
    " what is a ",
    " what is an ",
    " what's a ",
    " when should i ",
];
