// Asks the mock what Realm asked it, through the makers' SDK, and prints the answers or the error's class.
import { TypeSafeClient } from "@typesafe-ai/sdk";

const answered = new TypeSafeClient().systemOne(JSON.parse(process.argv[2]));
console.log(JSON.stringify(await answered.then((it) => it.answers).catch((error) => error.constructor.name)));
